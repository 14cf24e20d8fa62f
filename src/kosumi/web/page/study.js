// Studying a record.

import { showBook } from "./book.js";
import { offerGame } from "./dialogs.js";
import { $, html, percent, remembered, signed, title } from "./dom.js";
import { Insight } from "./insight.js";
import { on, send } from "./link.js";
import { ReviewPanel } from "./review.js";

const FAR = 100000;
const GOOD = 1; // Points lost, under which a move is as good as the best.
const DOUBTFUL = 3;

const walk = (by) => () => send("walk", { by });
const grade = (loss) => (loss < GOOD ? "good" : loss < DOUBTFUL ? "doubtful" : "bad");

function verdictWords({ points_lost, played, better }) {
  if (played[0] === better[0]) return `${played[0]} is kosumi's choice too.`;
  if (points_lost < GOOD) return `${played[0]} is as good as kosumi's choice, ${better[0]}.`;
  return `${played[0]} loses ${points_lost.toFixed(1)} points.`;
}

export class StudyRoom {
  #insight = new Insight();
  #review = new ReviewPanel((mistake) => this.#choose(mistake));
  #hovered = null;
  #mistake = null; // The one whose better line is on the board.
  keys = {
    ArrowLeft: walk(-1),
    ArrowRight: walk(1),
    ArrowUp: () => send("sidestep", { by: -1 }),
    ArrowDown: () => send("sidestep", { by: 1 }),
    PageUp: walk(-10),
    PageDown: walk(10),
    Home: walk(-FAR),
    End: walk(FAR),
    p: () => $("#study-pass").click(),
    a: () => $("#analyses").click(),
    o: () => $("#ownership").click(),
    t: () => $("#looks-inside").click(),
  };

  constructor(board) {
    this.board = board;
    for (const [id, by] of Object.entries({ first: -FAR, back: -1, forward: 1, last: FAR })) $(`#${id}`).onclick = walk(by);
    $("#study-pass").onclick = () => send("play", { move: "pass" });
    $("#play-on").onclick = () => offerGame(this.view);
    $("#swap-turn").onclick = () => send("swap_turn");
    $("#remove").onclick = () => (!this.view.branches.length || confirm("Delete all that follows too?")) && send("remove");
    $("#analyses").onchange = ({ target }) => send("analyse", { on: target.checked });
    $("#looks-inside").onchange = ({ target }) => send("look_inside", { on: target.checked });
    $("#ownership").checked = remembered("ownership");
    $("#ownership").onchange = ({ target }) => (remembered("ownership", target.checked), this.#showAnalysis());
    $("#tool").onchange = () => this.show(this.view);
    $("#terms").rules.append(...[...$("#new-dialog form").rules].map((option) => option.cloneNode(true)));
    $("#terms").onchange = $("#terms").onsubmit = (event) => {
      const { komi, rules } = event.currentTarget;
      event.preventDefault();
      if (komi.reportValidity()) send("set_terms", { komi: Number(komi.value), rules: rules.value });
    };
    $("#candidates").onpointerleave = ({ pointerType }) => pointerType === "touch" || this.hover(null);
    $("#candidates").onpointerover = ({ target }) => this.hover(target.closest("[data-move]")?.dataset.move ?? null);
    $("#candidates").onpointerdown = ({ target, pointerType }) => {
      const move = target.closest("[data-move]")?.dataset.move;
      if (move && pointerType === "mouse") send("play", { move });
    };
    on("entered", () => {
      this.#mistake = null;
      this.#review.show(null);
      $("#tool input").checked = true;
    });
    on("review", (review) => this.#review.show(review));
    on("analysis", (analysis) => ((this.view.analysis = analysis), this.#showAnalysis()));
    on("opinions", (opinions) => ((this.view.opinions = opinions), this.#insight.show(this.view)));
  }

  show(view) {
    const { board } = this;
    this.view = view;
    if (!view.is_main_line || view.number + 1 !== this.#mistake?.number || view.is_puzzle) this.#mistake = null;
    board.mover = $("#tool :checked").value || view.to_play;
    board.draw(view.last in view.markup ? { ...view, last: null } : view);
    $("#number").textContent = (view.number ? `Move ${view.number}` : "Start") + (view.last === "pass" ? ": pass" : "");
    $("#first").disabled = $("#back").disabled = $("#remove").disabled = view.is_root;
    $("#forward").disabled = $("#last").disabled = view.is_last;
    $("#terms").komi.value = view.komi;
    $("#terms").rules.value = view.rules.toLowerCase();
    this.#hovered = board.aimed;
    $("#comment").textContent = view.comment;
    $("#comment").hidden = !view.comment || view.is_puzzle;
    $("#analyses").checked = view.analyses && !view.is_puzzle && !view.is_attempt;
    $("#looks-inside").checked = view.looks_inside;
    if (view.looks_inside) this.#insight.show(view);
    this.#review.pointAt(view.fork);
    this.#showBranches();
    this.#showPuzzle();
    showBook(view, (line) => (line ? board.showLine(line, view.to_play) : this.hover(null)));
    this.#showAnalysis();
  }

  pick(point) {
    const [{ board }, colour] = [this, $("#tool :checked").value];
    if (colour) return send("place", { point, colour });
    if (board.stoneAt(point)) return;
    if (board.isOpen(point)) board.put(point, this.view.to_play);
    send("play", { move: point });
  }

  hover(point) {
    this.#hovered = point;
    const line = this.view.analysis?.moves.find(({ move }) => move === point)?.variation;
    this.board.showLine(line ?? this.#mistake?.better ?? [], this.view.to_play);
  }

  #choose(mistake) {
    this.#mistake = mistake;
    send("seek", { number: mistake.number - 1 });
    this.board.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  #showBranches() {
    const { branches, is_main_line, is_last, is_puzzle, fork } = this.view;
    const button = (words, name, fields) => html("button", { onclick: () => send(name, fields) }, words);
    const choices = (branches.length > 1 || is_last) && !is_puzzle ? branches : [];
    const buttons = choices.map(([step, move]) => button(move || "Position", "go", { step }));
    if (!is_main_line) buttons.push(button("Back to the game", "seek", { number: fork }));
    $("#branches").replaceChildren(...buttons);
    $("#branches").hidden = !buttons.length;
  }

  #showPuzzle() {
    const { is_puzzle, is_attempt, verdict, to_play } = this.view;
    const parts = [];
    if (is_puzzle) parts.push(`Find a better move for ${title(to_play)}.`);
    if (is_attempt) parts.push(verdict ? verdictWords(verdict) : "Checking…");
    if (is_attempt && verdict) parts.push(html("button", { onclick: walk(-1) }, "Try another"));
    if (this.#mistake) parts.push(`${this.#mistake.played[0]} lost ${this.#mistake.points_lost.toFixed(1)} points. The board shows the better line.`);
    $("#puzzle").replaceChildren(...parts);
    $("#puzzle").hidden = !parts.length;
    document.body.classList.toggle("is-puzzle", is_puzzle || is_attempt);
  }

  #showAnalysis() {
    const { analysis, branches, is_puzzle, markup, to_play } = this.view;
    const moves = analysis?.moves ?? [];
    const kindOf = ({ lead }, rank) => (rank ? grade(moves[0].lead - lead) : "best");
    const next = is_puzzle ? [] : branches.map(([, name]) => ({ name, kind: "next" }));
    const marks = moves.map((each, rank) => ({
      name: each.move,
      kind: kindOf(each, rank),
      words: [Math.round(100 * each.win_rate), signed(each.lead, Math.abs(each.lead) < 9.95 ? 1 : 0)],
    }));
    const labels = Object.entries(markup).map(([name, word]) => ({
      name,
      kind: `label on-${this.board.stoneAt(name) ?? "wood"}`,
      words: [word],
    }));
    this.board.setMarks([...marks.filter(({ name }) => !(name in markup)), ...labels, ...next]);
    this.board.setLand(analysis && $("#ownership").checked ? analysis.ownership : []);
    this.hover(this.#hovered);

    const cells = (tag, words) => words.map((word) => html(tag, {}, word));
    const rows = moves.map((each, rank) => {
      const words = [each.move, percent(each.win_rate), signed(each.lead), each.visits.toLocaleString("en")];
      return html("tr", { "data-move": each.move, class: kindOf(each, rank) }, ...cells("td", words));
    });
    $("#candidates").replaceChildren(html("tr", {}, ...cells("th", [`${title(to_play)} to play`, "Win rate", "Points", "Visits"])), ...rows);
    $("#candidates").hidden = !$("#analyses").checked;
    const lead = analysis && `${analysis.lead > 0 ? "B" : "W"}+${Math.abs(analysis.lead).toFixed(1)}`;
    $("#standing").replaceChildren(
      ...(analysis ? [html("span", { class: "win" }, `Black wins ${percent(analysis.win_rate)}`), html("b", {}, lead)] : []),
    );
  }
}
