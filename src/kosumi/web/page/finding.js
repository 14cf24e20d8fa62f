// One finding of the review, explained in a card and on the board.

import { $, capitalised } from "./dom.js";

const LEGENDS = {
  why: ({ last_move, reason }) =>
    `× marks the game's move and blue is kosumi's.${last_move ? ` The last move was ${last_move}.` : ""}` +
    (reason?.points.length ? " Orange is at stake." : ""),
  better: ({ better }) => `kosumi's line after ${better[0]}. It was not played.`,
  refutation: ({ played }) => `How kosumi would answer ${played[0]}. Only move 1 is the game's.`,
  game: () => "The moves that were really played, with their numbers.",
};

export class FindingCard {
  /** The finding that is shown, or null. */
  finding = null;

  /** `onChange` is called when the board must be drawn again. */
  constructor(board, onChange) {
    this.board = board;
    $("#finding-views").onchange = onChange;
  }

  choose(finding) {
    this.finding = finding;
    $("#finding-views input").checked = true;
  }

  show() {
    const { finding } = this;
    $("#finding").hidden = !finding;
    if (!finding) return;
    const { number, colour, played, better, loss_text, reason, run_text } = finding;
    $("#finding h2").textContent = `${number}. ${capitalised(colour)} ${played[0]}`;
    $("#loss").textContent = `Loses ${loss_text}.`;
    $("#reason").textContent = [reason?.text, run_text].filter(Boolean).join(" ");
    $("#better").textContent = `Better: ${better[0]}.`;
    $("#legend").textContent = LEGENDS[this.#view](finding);
  }

  draw() {
    const { board, finding } = this;
    const { number, colour, played, better, reason, game_moves } = finding;
    board.highlight(reason?.points ?? []);
    board.showMarks([{ name: played[0], kind: `played ${colour}`, words: ["×"] }, { name: better[0], kind: "better" }]);
    if (this.#view === "game") board.showGameMoves(game_moves, number);
    else board.showVariation({ better, refutation: played }[this.#view] ?? [], colour);
  }

  get #view() {
    return $("#finding-views :checked").value;
  }
}
