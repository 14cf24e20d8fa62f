// What a study offers beside its review: a stronger judge, and practice of the user's mistakes.

import { on, send } from "./connection.js";
import { $, html } from "./dom.js";

const ADDRESS = /https:\/\/\S+/;
let shownState = "";

const button = (words, request, fields, kind = "") => html("button", { class: kind, onclick: () => send(request, fields) }, words);
const link = (href, words) => html("a", { href, target: "_blank", rel: "noreferrer" }, words);

/** Name the download's size, source and licence. Nothing is fetched before the user has seen these. */
function terms({ description, size, url, licence }) {
  const [name, address] = [licence.split(",")[0], licence.match(ADDRESS)?.[0]];
  const source = html("span", { title: `${description}: ${url}` }, new URL(url).hostname);
  return [`${Math.max(1, Math.round(size / 1e6))} MB from `, source, ", ", address ? link(address, `${name} licence`) : `${name} licence`, "."];
}

function judgeParts(offer) {
  const row = (...buttons) => html("div", { class: "row" }, ...buttons);
  const get = (words) => button(words, "get_judge", {}, "primary");
  switch (offer.state) {
    case "offered":
      return [html("p", {}, html("b", {}, "A stronger judge finds more mistakes, and says why. "), "It is KataGo's network: ", ...terms(offer)), row(get("Download"), button("No, thanks", "decline_judge"))];
    case "declined":
      return [html("p", {}, button("Get a stronger judge", "get_judge", {}, "link"), ": ", ...terms(offer))];
    case "downloading":
      return [html("p", {}, "Downloading KataGo's network…"), row(html("progress", { "aria-label": "Progress of the download" }), button("Cancel", "decline_judge"))];
    case "loading":
      return [html("p", {}, "Preparing the network. The first time can take a minute."), row(html("progress", { "aria-label": "Preparing" }))];
    case "failed":
      return [html("p", { role: "alert" }, html("b", { class: "loss" }, "The stronger judge could not be installed. "), html("small", {}, offer.error)), row(get("Try again"), button("Not now", "decline_judge"))];
    default:
      return [];
  }
}

function showJudge(offer) {
  const place = $("#judge-offer");
  if (offer.state + offer.error !== shownState) place.replaceChildren(...judgeParts(offer)); // A button must outlast its click.
  shownState = offer.state + offer.error;
  place.dataset.state = offer.state;
  place.hidden = offer.state === "settled";
  if (offer.state === "downloading") place.querySelector("progress").value = offer.share;
}

function deckParts(players) {
  const user = players.find((player) => player.in_deck);
  if (!user) {
    const choices = players.map(({ colour, name }) =>
      html("button", { class: colour, onclick: () => send("choose_user", { colour, is_user: true }) }, html("i", { class: `dot ${colour}` }), ` ${name}`),
    );
    return [html("p", {}, "Did you play this game? Choose yourself to practise your mistakes."), html("div", { class: "row" }, ...choices)];
  }
  const whose = user.name === "You" ? "your" : `${user.name}'s`;
  return [
    html("p", {}, `${user.in_deck} of ${whose} mistakes ${user.in_deck > 1 ? "are" : "is"} in your practice deck.`),
    html("div", { class: "row" }, html("button", { onclick: () => $("#practise").click() }, "Practise"), button("Take them out", "choose_user", { colour: user.colour, is_user: false })),
  ];
}

export function setUpOffers() {
  on("judge", showJudge);
  on("deck_offer", (players) => {
    $("#deck-offer").hidden = !players.length;
    $("#deck-offer").replaceChildren(...deckParts(players));
  });
}
