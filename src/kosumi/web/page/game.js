// The panel for a game against the engine.

import { on, send } from "./connection.js";
import { levelName, offerSuggestedGame, suggestGame } from "./dialogs.js";
import { $, capitalised, html } from "./dom.js";

const ENDINGS = { R: "by resignation", T: "on time" };
const OWNERS = { b: 1, o: 1, w: -1, x: -1 }; // The score's letters for territory and for dead stones.
const REPLIES_SHOWN = 5; // Of the variation that punishes a blunder.
const MOST_NAMED = 6; // More open points than this are only marked on the board.

function resultText({ result, you }) {
  const [winner, how] = [result[0] === "B" ? "black" : "white", result.slice(2)];
  const who = winner === you ? "You win" : `${capitalised(winner)} wins`;
  return result === "0" ? "The game is a draw." : `${who} ${ENDINGS[how] ?? `by ${how} point${how === "1" ? "" : "s"}`}.`;
}

/** Explain whatever might surprise the user, such as the engine answering a pass with a stone. */
function noteText({ open_points: points, score, result, is_paused, is_over }) {
  if (score && score.result !== result) return `That is the saved result. A new count gives ${score.result}.`;
  if (is_paused && !is_over) return "The clocks start when you play.";
  if (!points) return "";
  if (!points.length) return "kosumi plays on, because it saw something left to play for.";
  const names = points.length > MOST_NAMED ? "" : ` (${points.join(", ")})`;
  return `kosumi plays on, because the marked ${points.length > 1 ? `points${names} are` : `point${names} is`} still open.`;
}

function statusText(view) {
  if (view.is_over) return view.result ? resultText(view) : "Counting…";
  if (view.is_checking) return "kosumi is checking your move…";
  if (view.to_play !== view.you) return "kosumi is thinking…";
  if (view.wants_hint) return "Looking for a hint…";
  if (view.hint) return view.hint === "pass" ? "kosumi would pass." : `kosumi would play ${view.hint}.`;
  if (view.last === "pass") return "kosumi passed. Pass too if you want to count the game.";
  return view.last ? `kosumi played ${view.last}. Your move.` : "Your move.";
}

/** Say in a line what a newcomer needs to know at this point of the game. */
function tipText({ is_over, score }) {
  if (!is_over) return "Pass when no move gains you anything. Two passes end the game.";
  if (!score) return "";
  return `${score.doubtful.length ? "kosumi is unsure whether the stones with a red dot are alive. " : ""}To keep playing, press Undo.`;
}

/** Put the server's suggestion for the next game into words. */
function suggestionOf({ next_game: fields, result, you, level }) {
  const stones = fields.handicap ? `${fields.handicap} handicap stones` : "no handicap";
  const change = fields.level === level ? stones : levelName(fields.level).toLowerCase();
  const advice = `You ${result[0].toLowerCase() === you[0] ? "won" : "lost"} your last game, so try ${change} next.`;
  return { fields, advice, label: `Try ${change.replace("handicap stones", "stones")}` };
}

function scoreRows(score) {
  const items = Object.keys(score.black).filter((item) => score.black[item] || score.white[item] || item === "total");
  const row = (colour) => items.map((item) => html("td", { class: item }, score[colour][item]));
  return [
    html("tr", {}, html("td"), ...items.map((item) => html("th", {}, capitalised(item.replace("_", " "))))),
    ...["black", "white"].map((colour) => html("tr", {}, html("th", {}, html("i", { class: `dot ${colour}` }), ` ${capitalised(colour)}`), ...row(colour))),
  ];
}

export class GamePanel {
  #isPlayedHere = false; // Looking at an old game says nothing about whom to play next.
  keys = { p: () => $("#pass").click(), u: () => $("#undo").click(), h: () => $("#hint").click() };

  constructor(board) {
    this.board = board;
    on("opened", () => (this.#isPlayedHere = false));
    $("#undo").onclick = () => send("undo");
    $("#take-back").onclick = () => send("undo");
    $("#keep-move").onclick = () => send("keep_move");
    $("#show-why").onclick = () => this.board.showVariation(this.view.blunder.played.slice(1, 1 + REPLIES_SHOWN), this.view.to_play);
    $("#hint").onclick = () => send("hint");
    $("#pass").onclick = () => send("play", { move: "pass" });
    $("#resign").onclick = () => $("#resign-dialog").showModal();
    $("#confirm-resign").onclick = () => send("resign");
    $("#next-game").onclick = () => (suggestGame(suggestionOf(this.view)), offerSuggestedGame());
    $("#study-game").onclick = () => send("study_game");
  }

  show(view) {
    const { board } = this;
    const { score } = (this.view = view);
    const isUsersTurn = !view.is_over && view.to_play === view.you;
    const openPoints = score?.doubtful ?? view.open_points ?? [];
    board.nextColour = isUsersTurn ? view.you : null;
    board.draw(view, score?.dead);
    if (score) board.showOwnership([...score.board.join("")].map((letter) => OWNERS[letter] ?? 0));
    board.showMarks([...openPoints.map((name) => ({ name, kind: "open" })), { name: view.hint, kind: "best" }]);
    this.#showBlunder(view.blunder);
    $("#game-status").textContent = statusText(view);
    $("#game-note").textContent = noteText(view);
    $("#game").dataset.moves = view.number;
    $("#undo").disabled = !view.can_undo;
    $("#hint").disabled = $("#pass").disabled = !isUsersTurn;
    $("#game-tip").textContent = tipText(view);
    $("#game").classList.toggle("is-over", view.is_over);
    $("#hint").hidden = $("#pass").hidden = $("#resign").hidden = view.is_over;
    $("#study-game").classList.toggle("primary", view.is_over);
    $("#study-game").textContent = view.is_over ? "Review" : "Review the game so far";
    $("#next-game").hidden = !view.next_game;
    if (view.next_game) $("#next-game").textContent = suggestionOf(view).label;
    if (this.#isPlayedHere && view.is_over) suggestGame(view.next_game && suggestionOf(view));
    this.#isPlayedHere ||= !view.is_over;
    $("#count").hidden = !score;
    $("#sum").replaceChildren(...(score ? scoreRows(score) : []));
  }

  #showBlunder(blunder) {
    $("#blunder").hidden = !blunder;
    $("#game").classList.toggle("has-blunder", Boolean(blunder));
    if (!blunder) return;
    const loss = `${capitalised(blunder.played[0])} loses about ${Math.round(blunder.points_lost)} points. `;
    $("#blunder p").replaceChildren(html("b", { class: "loss" }, loss), blunder.reason?.text ?? "");
    $("#show-why").hidden = blunder.played.length < 2;
    this.board.highlight(blunder.reason?.points ?? []);
  }

  pick(point, withShift) {
    const { board } = this;
    if (this.view.score && board.stoneAt(point)) send("toggle_dead", { point, one_chain: withShift });
    if (!board.nextColour || board.stoneAt(point)) return;
    if (board.isLegal(point)) {
      board.nextColour = null;
      board.put(point, this.view.you);
    }
    send("play", { move: point }); // An illegal move is sent too, so that the server can say why it is.
  }
}
