// The panel for studying a record.

import { showBook } from "./book.js";
import { on, send } from "./connection.js";
import { offerGame } from "./dialogs.js";
import { $, capitalised, html, isDoubleClick, percent, signed, stored } from "./dom.js";
import { InsightPanel } from "./insight.js";
import { rememberPlace } from "./place.js";
import { ReviewPanel } from "./review.js";

const ALL_MOVES = 100000;
const GOOD = 1; // A move that loses fewer points than this is as good as the best.
const DOUBTFUL = 3; // A move that loses this many points or more is bad.

const step = (by) => () => send("step", { by });
const grade = (loss) => (loss < GOOD ? "good" : loss < DOUBTFUL ? "doubtful" : "bad");

function attemptText({ points_lost, played, better }) {
  if (played[0] === better[0]) return `${played[0]} is kosumi's choice too.`;
  if (points_lost < GOOD) return `${played[0]} is as good as kosumi's choice, ${better[0]}.`;
  return `${played[0]} loses ${points_lost.toFixed(1)} points.`;
}

export class StudyPanel {
  #insight = new InsightPanel();
  #review = new ReviewPanel((mistake) => this.#choose(mistake));
  #hovered = null;
  #mistake = null; // The listed mistake whose better variation is shown on the board.
  keys = {
    ArrowLeft: step(-1),
    ArrowRight: step(1),
    ArrowUp: () => send("switch_variation", { by: -1 }),
    ArrowDown: () => send("switch_variation", { by: 1 }),
    PageUp: step(-10),
    PageDown: step(10),
    Home: step(-ALL_MOVES),
    End: step(ALL_MOVES),
    p: () => $("#study-pass").click(),
    a: () => $("#show-analysis").click(),
    o: () => $("#ownership").click(),
    t: () => $("#show-insight").click(),
  };

  constructor(board) {
    this.board = board;
    for (const [id, by] of Object.entries({ first: -ALL_MOVES, back: -1, forward: 1, last: ALL_MOVES })) $(`#${id}`).onclick = step(by);
    $("#study-pass").onclick = () => send("play", { move: "pass" });
    $("#play-on").onclick = () => offerGame(this.view);
    $("#swap-turn").onclick = () => send("swap_turn");
    $("#remove").onclick = () => (!this.view.branches.length || confirm("Delete this move and all the moves that follow it?")) && send("remove");
    $("#show-analysis").onchange = ({ target }) => send("show_analysis", { on: target.checked });
    $("#show-insight").onchange = ({ target }) => send("show_insight", { on: target.checked });
    $("#ownership").checked = stored("ownership");
    $("#ownership").onchange = ({ target }) => (stored("ownership", target.checked), this.#showAnalysis());
    $("#tool").onchange = () => this.show(this.view);
    $("#rules-form").rules.append(...[...$("#new-dialog form").rules].map((option) => option.cloneNode(true)));
    $("#rules-form").onchange = $("#rules-form").onsubmit = (event) => {
      const { komi, rules } = event.currentTarget;
      event.preventDefault();
      if (komi.reportValidity()) send("set_rules", { komi: Number(komi.value), rules: rules.value });
    };
    $("#candidates").onpointerleave = ({ pointerType }) => pointerType === "touch" || this.hover(null);
    $("#candidates").onpointerover = ({ target }) => this.hover(target.closest("[data-move]")?.dataset.move ?? null);
    // The rows are replaced too often for a click to be reliable. A tap only previews the variation.
    let isMouse = false;
    $("#candidates").onpointerdown = ({ pointerType }) => void (isMouse = pointerType === "mouse");
    $("#candidates").onmousedown = (event) => {
      const move = event.target.closest("[data-move]")?.dataset.move;
      if (move && isMouse && !isDoubleClick(event)) send("play", { move });
    };
    $("#earlier-game").onclick = () => send("choose_game", { number: this.view.collection.number - 1 });
    $("#later-game").onclick = () => send("choose_game", { number: this.view.collection.number + 1 });
    on("opened", () => {
      this.#mistake = null;
      this.#review.show(null);
      $("#tool input").checked = true;
    });
    on("reopened", ({ game, move }) => {
      if (game > 1) send("choose_game", { number: game });
      if (move) send("seek", { number: move });
    });
    on("review", (review) => this.#review.show(review));
    on("analysis", (analysis) => ((this.view.analysis = analysis), this.#showAnalysis()));
    on("insight", (insight) => ((this.view.insight = insight), this.#insight.show(this.view)));
  }

  show(view) {
    const { board } = this;
    this.view = view;
    rememberPlace({ game: view.collection.number, move: view.main_line_number });
    $("#stage").classList.toggle("shows-insight", view.is_insight_on);
    $("#insight").hidden = !view.is_insight_on;
    if (!view.is_main_line || view.number + 1 !== this.#mistake?.number || view.is_puzzle) this.#mistake = null;
    board.nextColour = $("#tool :checked").value || view.to_play;
    board.draw(view.last in view.markup ? { ...view, last: null } : view);
    $("#number").textContent = (view.number ? `Move ${view.number}` : "Start") + (view.last === "pass" ? ": pass" : "");
    $("#first").disabled = $("#back").disabled = $("#remove").disabled = view.is_root;
    $("#forward").disabled = $("#last").disabled = view.is_last;
    $("#rules-form").komi.value = view.komi;
    $("#rules-form").rules.value = view.rules.toLowerCase();
    this.#hovered = board.cursorPoint;
    $("#comment").textContent = view.comment;
    $("#comment").hidden = !view.comment || view.is_puzzle;
    $("#show-analysis").checked = view.is_analysis_on && !view.is_puzzle && !view.is_attempt;
    $("#show-insight").checked = view.is_insight_on;
    if (view.is_insight_on) this.#insight.show(view);
    this.#review.showMove(view.main_line_number);
    this.#showFile();
    this.#showBranches();
    this.#showPuzzle();
    showBook(view, (line) => (line ? board.showVariation(line, view.to_play) : this.hover(null)));
    this.#showAnalysis();
  }

  /** Put away what the study has outside its panel, because something else is open. */
  hide() {
    $("#stage").classList.remove("shows-insight");
    $("#insight").hidden = true;
  }

  pick(point) {
    const [{ board }, colour] = [this, $("#tool :checked").value];
    if (colour) return send("place", { point, colour });
    if (board.stoneAt(point)) return;
    if (board.isLegal(point)) board.put(point, this.view.to_play);
    send("play", { move: point });
  }

  hover(point) {
    this.#hovered = point;
    const line = this.view.analysis?.moves.find(({ move }) => move === point)?.variation;
    this.board.showVariation(line ?? this.#mistake?.better ?? [], this.view.to_play);
  }

  #choose(mistake) {
    this.#mistake = mistake;
    send("seek", { number: mistake.number - 1 });
    this.board.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  #showFile() {
    const { number, count } = this.view.collection;
    $("#collection").hidden = count === 1;
    $("#collection output").textContent = `Game ${number} of ${count}`;
    $("#earlier-game").disabled = number === 1;
    $("#later-game").disabled = number === count;
    $("#warnings").replaceChildren(...this.view.warnings.map((warning) => html("p", {}, warning)));
    $("#warnings").hidden = !this.view.warnings.length;
  }

  #showBranches() {
    const { branches, is_main_line, is_last, is_puzzle, main_line_number } = this.view;
    const button = (words, name, fields) => html("button", { onclick: () => send(name, fields) }, words);
    const choices = (branches.length > 1 || is_last) && !is_puzzle ? branches : [];
    const buttons = choices.map(([node, move]) => button(move || "Position", "go", { node }));
    if (!is_main_line) buttons.push(button("Back to the game", "seek", { number: main_line_number }));
    $("#branches").replaceChildren(...buttons);
    $("#branches").hidden = !buttons.length;
  }

  #showPuzzle() {
    const { is_puzzle, is_attempt, attempt, to_play } = this.view;
    const parts = [];
    if (is_puzzle) parts.push(`Find a better move for ${capitalised(to_play)}.`);
    if (is_attempt) parts.push(attempt ? attemptText(attempt) : "Checking…");
    if (is_attempt && attempt) parts.push(html("button", { onclick: step(-1) }, "Try another"));
    if (this.#mistake) parts.push(`${this.#mistake.played[0]} lost ${this.#mistake.points_lost.toFixed(1)} points. The board shows the better variation.`);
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
    this.board.showMarks([...marks.filter(({ name }) => !(name in markup)), ...labels, ...next]);
    this.board.showOwnership(analysis && $("#ownership").checked ? analysis.ownership : []);
    this.hover(this.#hovered);

    const cells = (tag, words) => words.map((word) => html(tag, {}, word));
    const rows = moves.map((each, rank) => {
      const words = [each.move, percent(each.win_rate), signed(each.lead), each.visits.toLocaleString("en")];
      return html("tr", { "data-move": each.move, class: kindOf(each, rank) }, ...cells("td", words));
    });
    $("#candidates").replaceChildren(html("tr", {}, ...cells("th", [`${capitalised(to_play)} to play`, "Win rate", "Points", "Visits"])), ...rows);
    $("#candidates").hidden = !$("#show-analysis").checked;
    const lead = analysis && `${analysis.lead > 0 ? "B" : "W"}+${Math.abs(analysis.lead).toFixed(1)}`;
    $("#evaluation").replaceChildren(
      ...(analysis ? [html("span", { class: "win" }, `Black wins ${percent(analysis.win_rate)}`), html("b", {}, lead)] : []),
    );
  }
}
