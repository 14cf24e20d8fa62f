// The page as a whole. It shows the board, the players, and the panel of the open game or study.

import { Board } from "./board.js";
import { connect, emit, on, send } from "./connection.js";
import { offerGame, setUpDialogs } from "./dialogs.js";
import { $, html, isDoubleClick, stored } from "./dom.js";
import { GamePanel } from "./game.js";
import { setUpLibrary } from "./library.js";
import { notify, showBanner } from "./notices.js";
import { setUpOffers } from "./offers.js";
import { forgetPlace, place, rememberPlace } from "./place.js";
import { PracticePanel } from "./practice.js";
import { StudyPanel } from "./study.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const TAKES_FAST_CLICKS = "#board, #back, #forward, #collection, input, textarea, summary, [data-fast-clicks]";
const TAKES_KEYS = "form, textarea, select, input:not([type=radio], [type=checkbox])";

const board = new Board($("#board"));
const panels = { game: new GamePanel(board), study: new StudyPanel(board), practice: new PracticePanel(board) };
let view = null; // What the server last sent. It is null until a game or study is open.
let isCovered = false; // What the server has been told about dialogs.
let isFirstVisit = true;
let unfinishedGame = ""; // The name of a game that this tab has left to look at something else.
let hasConnected = false;
let lastClicked = null;

function showClocks(times) {
  for (const colour of ["black", "white"]) {
    const [time, ...overtime] = (times?.[colour] ?? "").split(" ");
    $(`.player.${colour} time`).replaceChildren(...(time ? [time, html("span", {}, overtime.map((word) => ` ${word}`).join(""))] : []));
  }
}

/** Tell the server whether a dialog hides a game with a clock, which then stops. */
function reportCover() {
  const on = Boolean(view?.clocks && $("dialog[open]"));
  if (on !== isCovered && view?.session === "game" && !$("main").inert) send("cover", { on: (isCovered = on) });
}

function show() {
  $("#welcome").hidden = Boolean(view);
  $("#players").hidden = $("#save").disabled = !view;
  for (const name in panels) {
    $(`#${name}`).hidden = view?.session !== name;
    if (view?.session !== name) panels[name].hide?.();
  }
  document.body.dataset.session = view?.session ?? "";
  if (!view) {
    $("#facts").textContent = "";
    $("#resume").hidden = !unfinishedGame;
    board.nextColour = null;
    return board.draw({ size: 9, points: ".".repeat(81) });
  }
  for (const colour of ["black", "white"]) {
    $(`.player.${colour}`).classList.toggle("to-play", view.to_play === colour && !view.is_over);
    $(`.player.${colour} b`).textContent = $(`.player.${colour} b`).title = view.players[colour];
    $(`.player.${colour} small`).textContent = `${view.captures[colour]} captured`;
  }
  const rules = [`${view.rules} rules`, `komi ${view.komi}`, view.handicap && `${view.handicap} handicap stones`];
  $("#facts").textContent = [...(view.facts ?? []), ...rules, ...(view.guesses ?? [])].filter(Boolean).join(" · ");
  if (view.session === "game" && !view.is_over) unfinishedGame = place.name;
  else if (unfinishedGame === place.name) unfinishedGame = "";
  $("#resume").hidden = !unfinishedGame || unfinishedGame === place.name;
  showClocks(view.clocks);
  panels[view.session].show(view);
}

/** Open the file that the address names, or else the last game if it is unfinished. */
function openFromAddress(is_reconnecting = false) {
  const name = decodeURIComponent(location.hash.slice(1));
  send("open", { name, is_continuing: Boolean(name === place.name && place.is_continuing), is_reconnecting });
}

function onKey(event) {
  if (!view || $("main").inert || $("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest(TAKES_KEYS)) return;
  if (event.target.type === "radio" && ARROWS[event.key] && event.target.matches(":focus-visible")) return;
  const action = panels[view.session].keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (ARROWS[event.key] && (event.shiftKey || !action)) board.moveCursor(...ARROWS[event.key]);
  else if (event.target === board.element && ["Enter", " "].includes(event.key)) board.pickAtCursor();
  else if (!action) return;
  else if (!event.repeat || event.key.length > 1) action(); // A letter that is held down acts only once.
  event.preventDefault();
}

/** Make a double click act once, even if its second half lands on what the first uncovered. */
function ignoreSecondClick(event) {
  const control = event.target.closest(TAKES_FAST_CLICKS);
  if (isDoubleClick(event) && !(control && control === lastClicked)) {
    event.preventDefault();
    event.stopPropagation();
  }
  lastClicked = control;
}

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

on("hello", ({ is_ready }) => is_ready || showBanner("Preparing the engine. The first time can take a minute."));
on("ready", () => (openFromAddress(hasConnected), (hasConnected = true)));
on("lost", () => {
  showBanner("kosumi has stopped, or cannot be reached. This page continues as soon as “kosumi play” is running again.");
  show(); // This removes a stone that the server never confirmed.
  $("main").inert = true;
});
on("refusal", showBanner);
on("notice", notify);
on("error", (text) => notify(text, true));
on("clocks", (times) => view && showClocks((view.clocks = times)));
on("opened", (name) => {
  isFirstVisit = isCovered = false;
  view = null;
  if (!name) history.replaceState(null, "", location.pathname);
  if (name === place.name) emit("reopened", place);
  else (forgetPlace(name), scrollTo(0, 0));
});
on("deleted", (name) => name === unfinishedGame && (unfinishedGame = ""));
on("file", ({ name, is_continuing, wants_download, error }) => {
  $("#save span").textContent = wants_download ? " now" : " SGF";
  $("#save span").className = wants_download ? "" : "optional";
  showBanner(error && `${error} Keep kosumi running: it saves your moves as soon as it can.`);
  if (!name) return; // Nothing is open yet, and the remembered place is still needed.
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  rememberPlace({ name, is_continuing });
});
on("view", (newView) => {
  view = newView;
  $("main").inert = false;
  show();
  reportCover();
  if (!view && isFirstVisit && !$("dialog[open]")) offerGame();
  isFirstVisit = false;
});
on("download", ({ name, text }) => {
  const address = URL.createObjectURL(new Blob([text], { type: "application/x-go-sgf" }));
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
});

board.onPick = (point, withShift) => panels[view?.session]?.pick(point, withShift);
board.onHover = (point) => panels[view?.session]?.hover?.(point);
board.listen();
$("#save").onclick = () => send("download");
$("#resume").onclick = () => send("open", { name: unfinishedGame, is_continuing: true });
$("#theme").onclick = () => {
  const isDark = getComputedStyle(document.documentElement).colorScheme === "dark";
  setTheme(isDark ? "light" : "dark");
  stored("theme", document.documentElement.dataset.theme);
};
addEventListener("keydown", onKey);
addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("hashchange", () => openFromAddress());
setTheme(stored("theme"));
setUpDialogs();
setUpOffers();
setUpLibrary(() => (isFirstVisit = false));
new MutationObserver(reportCover).observe(document.body, { subtree: true, attributeFilter: ["open"] });
show();
connect();
