// The panel for a game against the engine.

import { send } from "./connection.js";
import { $, capitalised, html } from "./dom.js";

const ENDINGS = { R: "by resignation", T: "on time" };
const OWNERS = { b: 1, o: 1, w: -1, x: -1 }; // The score's letters for territory and for dead stones.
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
  if (view.to_play !== view.you) return "kosumi is thinking…";
  if (view.wants_hint) return "Looking for a hint…";
  if (view.hint) return view.hint === "pass" ? "kosumi would pass." : `kosumi would play ${view.hint}.`;
  if (view.last === "pass") return "kosumi passed. Pass too if you want to count the game.";
  return view.last ? `kosumi played ${view.last}. Your move.` : "Your move.";
}

function scoreRows({ black, white }) {
  const items = Object.keys(black).filter((item) => black[item] || white[item] || item === "total");
  return [
    html("tr", {}, ...["", "Black", "White"].map((word) => html("th", {}, word))),
    ...items.map((item) =>
      html("tr", { class: item }, html("th", {}, capitalised(item.replace("_", " "))), html("td", {}, black[item]), html("td", {}, white[item])),
    ),
  ];
}

export class GamePanel {
  keys = { p: () => $("#pass").click(), u: () => $("#undo").click(), h: () => $("#hint").click() };

  constructor(board) {
    this.board = board;
    $("#undo").onclick = () => send("undo");
    $("#hint").onclick = () => send("hint");
    $("#pass").onclick = () => send("play", { move: "pass" });
    $("#resign").onclick = () => confirm("Resign this game?") && send("resign");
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
    $("#game-status").textContent = statusText(view);
    $("#game-note").textContent = noteText(view);
    $("#game").dataset.moves = view.number;
    $("#undo").disabled = !view.can_undo;
    $("#hint").disabled = $("#pass").disabled = !isUsersTurn;
    $("#resign").disabled = view.is_over;
    $("#study-game").classList.toggle("primary", view.is_over);
    $("#count").hidden = !score;
    $("#doubt").hidden = !openPoints.length;
    $("#sum").replaceChildren(...(score ? scoreRows(score) : []));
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
