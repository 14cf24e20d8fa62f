// The card that says whether a group lives, and the marking of a region by two of its corners.

import { indexOf, nameOf } from "./board.js";
import { send } from "./connection.js";
import { $ } from "./dom.js";

export class ProblemCard {
  #corners = null; // While a region is being marked, the corners that have been chosen.

  constructor(board, onChange) {
    this.board = board;
    $("#mark-region").onclick = () => {
      [this.#corners, $("#tool input").checked] = [[], true];
      onChange();
    };
    $("#cancel-region").onclick = () => ((this.#corners = null), onChange());
    $("#whole-board").onclick = () => send("show_whole_board", { on: true });
    $("#back-to-problem").onclick = () => send("show_whole_board", { on: false });
    $("#review-as-game").onclick = () => send("review_as_game");
    $("#play-problem").onclick = () => send("play_problem");
  }

  get isMarking() {
    return Boolean(this.#corners);
  }

  cancel() {
    this.#corners = null;
  }

  pick(point) {
    if (this.#corners.push(point) < 2) return;
    send("mark_region", { corners: this.#corners });
    this.#corners = null;
  }

  /** Return the points that stay bright: the problem's, or those of the region that is being marked. */
  region({ problem }, hovered) {
    if (!this.#corners) return problem?.region;
    if (!this.#corners.length) return null;
    const { size } = this.board;
    const ends = [this.#corners[0], hovered ?? this.#corners[0]].map((name) => indexOf(name, size));
    const isBetween = (index, along) => along(index) >= Math.min(...ends.map(along)) && along(index) <= Math.max(...ends.map(along));
    const isInside = (index) => isBetween(index, (each) => each % size) && isBetween(index, (each) => Math.floor(each / size));
    return [...Array(size * size).keys()].filter(isInside).map((index) => nameOf(index, size));
  }

  /** While stones are being placed, the problem is not finished, and the card would move the tools. */
  show({ analysis, answer, exercise, is_analysis_on, is_whole_board, problem, has_moves, has_review, has_solution }, isPlacing) {
    const { isMarking } = this;
    $("#problem").hidden = Boolean(exercise) || !(isMarking || ((problem || has_solution) && !isPlacing));
    $("#back-to-problem").hidden = !is_whole_board;
    $("#review-as-game").hidden = has_review || !has_moves;
    $("#cancel-region").hidden = !isMarking;
    $("#whole-board").hidden = isMarking || !problem;
    $("#play-problem").hidden = isMarking || !(problem || has_solution);
    $("#play-problem").textContent = has_solution ? "Solve it" : "Play it out";
    $("#answer").textContent = answer.length && !isMarking ? `The file's answer: ${answer.join(" ")}` : "";
    const estimate = !problem ? "" : analysis?.estimate ? `${analysis.estimate} This is an estimate.` : is_analysis_on ? "Reading…" : "Turn on “Best moves” for the answer.";
    const request = this.#corners?.length ? "Now choose the opposite corner." : "Choose a corner of the region. It should hold the group and the wall around it.";
    $("#estimate").textContent = isMarking ? request : estimate;
  }
}
