// The panel for practising the deck of the user's own mistakes.

import { on, send } from "./connection.js";
import { $, capitalised, html } from "./dom.js";

const PRACTICE = "~practice"; // What the server calls this session, in place of a file's name.
const MOVES_SHOWN = 5; // Of a variation. Later ones are mostly guesses.

/** Put a time from now into words, such as "in 10 minutes" or "tomorrow". */
function whenText(seconds) {
  const [count, unit] = seconds < 3000 ? [seconds / 60, "minute"] : seconds < 43200 ? [seconds / 3600, "hour"] : [seconds / 86400, "day"];
  return new Intl.RelativeTimeFormat("en", { numeric: "auto" }).format(Math.max(1, Math.round(count)), unit);
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function promptText({ card, count, move, attempt, answer }) {
  if (!card) return count ? "That is all for now." : "Your practice deck is empty.";
  if (attempt?.is_solved) return "Right.";
  if (answer) return answer.better[0] === "pass" ? "kosumi would pass." : `kosumi would play ${answer.better[0]}.`;
  if (move) return attempt ? "Not quite." : "Checking…";
  return `${capitalised(card.colour)} to play. Find a better move.`;
}

function explanation({ card, count, next_in, attempt, answer, move }) {
  if (!card && !count) return "Play a game and press Review, or open a record of your own. Your worst mistakes are collected here, and one that you miss comes back sooner.";
  if (!card) return next_in ? `The next position is due ${whenText(next_in)}.` : "";
  if (answer) return [attempt?.is_solved ? attempt.text : `The game's move, ${answer.played[0]}, lost ${answer.loss_text}.`, answer.reason?.text].filter(Boolean).join(" ");
  if (move) return attempt?.text ?? "";
  return card.was_missed ? "You missed this one last time." : "You went wrong here in your game.";
}

function deckText({ count, due, returns_in, answer, unreadable, folder }) {
  return [
    returns_in > 0 && `This position comes back ${whenText(returns_in)}.`,
    count && `The deck has ${counted(count, "position")}, with ${due || "none"} due.`,
    answer?.judge && `The judge was ${answer.judge}.`,
    unreadable && `${counted(unreadable, "card")} in ${folder} cannot be read: damaged, or from a newer kosumi. Such files are never deleted.`,
  ].filter(Boolean).join(" ");
}

function showDue(due) {
  $("#practise b").textContent = due > 99 ? "99+" : due || "";
  $("#practise").title = due ? `${counted(due, "position")} due` : "";
}

export class PracticePanel {
  keys = { p: () => $("#practice-pass").hidden || $("#practice-pass").click(), n: () => $("#next-card").click() };

  constructor(board) {
    this.board = board;
    const requests = { "retry-card": "try_again", reveal: "reveal", "next-card": "next_card", "remove-card": "remove_card", "put-back": "put_back", "study-card": "study_game" };
    for (const id in requests) $(`#${id}`).onclick = () => send(requests[id]);
    $("#practise").onclick = () => send("open", { name: PRACTICE });
    $("#practice-pass").onclick = () => send("play", { move: "pass" });
    $("#practise-ahead").onclick = () => send("next_card", { is_ahead: true });
    $("#card-views").onchange = () => this.show(this.view);
    on("due", showDue);
  }

  show(view) {
    const { card, move, attempt, answer } = (this.view = view);
    const isAsking = Boolean(card && !move && !answer);
    this.board.nextColour = isAsking ? card.colour : null;
    this.board.draw(view);
    if (answer) this.#showAnswer(answer, card.colour);
    else $("#card-views input").checked = true;
    $("#practice").dataset.verdict = attempt ? (attempt.is_solved ? "right" : "wrong") : "";
    $("#card-prompt").replaceChildren(...(isAsking ? [html("i", { class: `dot ${card.colour}` }), " "] : []), promptText(view));
    $("#card-text").textContent = explanation(view);
    $("#card-source").textContent = card ? `${answer ? "After the first stone, the variation is kosumi's. " : ""}${card.source}` : "";
    $("#deck-facts").textContent = deckText(view);
    $("#next-card").textContent = attempt || answer ? "Next" : "Skip";
    $("#next-card").classList.toggle("primary", Boolean(answer));
    $("#retry-card").classList.toggle("primary", !answer);
    const isShown = {
      "practice-pass": isAsking,
      "retry-card": attempt && !answer,
      reveal: card && !answer,
      "card-views": answer,
      "next-card": card,
      "practise-ahead": !card && view.count,
      "study-card": answer,
      "remove-card": card,
      "put-back": view.can_put_back,
    };
    for (const id in isShown) $(`#${id}`).hidden = !isShown[id];
    if (isAsking) scrollTo(0, 0);
    if (!card) $("#facts").textContent = "";
  }

  pick(point) {
    if (this.board.nextColour && !this.board.stoneAt(point)) send("play", { move: point });
  }

  #showAnswer({ better, played, reason }, colour) {
    const choice = $("#card-views :checked").value;
    const own = this.view.attempt?.is_solved ? this.view.attempt.line : better;
    this.board.showVariation((choice === "played" ? played : own).slice(0, MOVES_SHOWN), colour);
    this.board.highlight(reason?.points ?? []);
  }
}
