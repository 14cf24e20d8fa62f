// The panel for studying a record. It decides which of its parts may draw on the board.

import { AnalysisPanel } from "./analysis.js";
import { showBook } from "./book.js";
import { on, send } from "./connection.js";
import { offerGame } from "./dialogs.js";
import { $, html } from "./dom.js";
import { showExercise } from "./exercise.js";
import { FindingCard } from "./finding.js";
import { InsightPanel } from "./insight.js";
import { drawMarkup, markedPoints } from "./markup.js";
import { rememberPlace } from "./place.js";
import { ProblemCard } from "./problem.js";
import { RecordPanel } from "./record.js";
import { ReviewPanel } from "./review.js";

const ALL_MOVES = 100000;
const COLOURS = ["black", "white"];

/** Return whether a view shows the position in which this finding's move was played. */
const isAt = (view, finding) =>
  view.is_main_line && view.main_line_number + 1 === finding?.number && !view.exercise && !view.is_insight_on;
const step = (by) => () => send("step", { by });

export class StudyPanel {
  #hovered = null;
  #isNew = true; // Whether the open record is yet to be shown.
  #placeToRestore = null;
  #shownCard = null;
  #wanted = null; // The finding that the user has chosen, until the server has gone to its position.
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
    n: () => this.#chooseNext(1),
  };

  constructor(board) {
    const refresh = () => this.#refresh();
    this.board = board;
    this.record = new RecordPanel();
    this.review = new ReviewPanel((finding) => this.#choose(finding), (finding) => this.#retry(finding));
    this.finding = new FindingCard(board, refresh);
    this.analysis = new AnalysisPanel(board, (move) => this.hover(move), refresh);
    this.problem = new ProblemCard(board, () => this.show(this.view));
    this.insight = new InsightPanel(board, refresh);

    for (const [id, by] of Object.entries({ first: -ALL_MOVES, back: -1, forward: 1, last: ALL_MOVES })) $(`#${id}`).onclick = step(by);
    $("#play-on").onclick = () => (this.view.problem ? send("play_problem") : offerGame(this.view));
    $("#tool").onchange = refresh;
    $("#panes").onchange = ({ target }) => {
      this.#showPane(target.value);
      if (target.value !== "review") $("#stage").scrollIntoView(); // These panes act on the board.
    };
    $("#earlier-finding").onclick = () => this.#chooseNext(-1);
    $("#later-finding").onclick = () => this.#chooseNext(1);
    $("#retry-finding").onclick = () => this.#retry(this.finding.finding);
    $("#close-finding").onclick = () => (this.finding.choose(null), refresh());
    $("#show-answer").onclick = () => (this.#retried ? this.#choose(this.#retried) : send("end_exercise"));
    $("#next-exercise").onclick = () => (this.#retried ? this.#retry(this.#findingAfter(this.#retried, 1)) : $("#later-game").click());

    on("opened", () => {
      [this.#isNew, this.#placeToRestore, this.#wanted] = [true, null, null];
      this.finding.choose(null);
      this.problem.cancel();
      this.review.show(null);
      $("#tool input").checked = true;
    });
    on("reopened", (remembered) => (this.#placeToRestore = { ...remembered }));
    on("file", ({ name, wants_download }) => name && rememberPlace({ wants_download }));
    on("review", (review) => {
      this.review.show(review);
      if (!this.review.findingOf(this.finding.finding?.number)) this.finding.choose(null);
      if (!this.#isNew) refresh();
    });
    on("analysis", (analysis) => ((this.view.analysis = analysis), refresh()));
    on("insight", (insight) => ((this.view.insight = insight), refresh()));
  }

  show(view) {
    const { board } = this;
    this.view = view;
    this.#keepPlace();
    if (view.exercise) this.problem.cancel();
    if (isAt(view, this.#wanted)) {
      this.finding.choose(this.#wanted);
      this.#wanted = this.#shownCard = null;
    } else if (!isAt(view, this.finding.finding)) this.finding.choose(null);
    if (this.#isNew) this.analysis.restore();
    if (this.#isNew || (!view.has_review && $("#study").dataset.pane === "review")) this.#showPane(view.has_review ? "review" : "analysis");
    this.#isNew = false;
    $("#study").classList.toggle("has-review", view.has_review);
    $("#study").classList.toggle("is-problem", Boolean(view.problem) || view.has_solution);
    board.draw({ ...view, last: markedPoints(view.markup).has(view.last) ? null : view.last, zoom: this.problem.isMarking ? [] : view.zoom });
    this.#hovered = board.cursorPoint;
    $("#number").textContent = (view.number ? `Move ${view.number}` : "Start") + (view.last === "pass" ? ": pass" : "");
    $("#first").disabled = $("#back").disabled = view.is_root;
    $("#forward").disabled = $("#last").disabled = view.is_last;
    this.record.show(view);
    this.review.showMove(view.main_line_number);
    this.#showBranches();
    showExercise(view.exercise, this.#retried ? Boolean(this.#findingAfter(this.#retried, 1)) : view.has_solution && !$("#later-game").disabled);
    showBook(view, (line) => (line ? board.showVariation(line, view.to_play) : this.hover(null)));
    this.#refresh();
  }

  /** Put away what the study has outside its panel, because something else is open. */
  hide() {
    this.insight.hide();
    showExercise(null);
  }

  pick(point) {
    const { board, view } = this;
    const tool = view.exercise ? "" : this.record.tool;
    if (this.problem.isMarking) return this.problem.pick(point), this.#refresh();
    if (COLOURS.includes(tool)) return send("place", { point, colour: tool });
    if (tool) return send("mark", { point, mark: tool });
    if (board.stoneAt(point) || (view.exercise && !view.exercise.colour)) return;
    if (board.isLegal(point) && !this.#retried) board.put(point, board.nextColour);
    send("play", { move: point });
  }

  hover(point) {
    this.#hovered = point;
    this.#drawOnBoard();
  }

  /** Show all that may change between two views. */
  #refresh() {
    const { view, board } = this;
    const { tool } = this.record;
    const colour = tool ? COLOURS.find((each) => each === tool) : view.to_play;
    board.nextColour = view.exercise ? view.exercise.colour : this.problem.isMarking ? null : colour;
    this.finding.show();
    this.review.showChosen(this.finding.finding);
    $("#earlier-finding").disabled = !this.#findingAfter(this.finding.finding, -1);
    $("#later-finding").disabled = !this.#findingAfter(this.finding.finding, 1);
    this.analysis.show(view, view.is_main_line ? this.review.evaluation(view.main_line_number) : null);
    this.problem.show(view, COLOURS.includes(tool));
    this.insight.show(view);
    this.#drawOnBoard();
    this.#bringIntoView();
  }

  #drawOnBoard() {
    const { board, view } = this;
    const region = $("#problem").hidden ? null : this.problem.region(view, this.#hovered);
    const shown = region ?? view.markup.visible;
    board.shade([...new Set([...view.markup.dimmed, ...(shown.length ? board.pointsOutside(shown) : [])])]);
    drawMarkup(board, view.markup);
    board.highlight([]);
    board.showOwnership([]);
    if (view.exercise) return board.showMarks(view.exercise.marks);
    if (this.finding.finding) return this.finding.draw();
    if (view.is_insight_on) return this.insight.draw(view);
    const isEditing = Boolean(this.record.tool) || this.problem.isMarking; // The engine's moves would be in the way.
    const [marked, next] = [markedPoints(view.markup), view.branches.map(([, name]) => ({ name, kind: "next" }))];
    board.showMarks([...(isEditing ? [] : this.analysis.marks(view).filter(({ name }) => !marked.has(name))), ...next]);
    // A region of a game may hold several groups, so the stones that the answer is about are shown.
    if (view.problem && view.place.corners && !isEditing) board.highlight(view.problem.stones.filter(board.stoneAt));
    board.showOwnership(this.analysis.ownership(view));
    const line = view.analysis?.moves.find(({ move }) => move === this.#hovered)?.variation;
    board.showVariation(isEditing ? [] : (line ?? view.answer), view.to_play);
  }

  /** When a card that explains the board opens or changes its subject, bring both onto the screen. */
  #bringIntoView() {
    const card = $(".lesson:not([hidden])");
    const subject = JSON.stringify([card?.id, this.view.exercise, this.problem.isMarking]);
    if (card && subject !== this.#shownCard) for (const each of [card, $("#stage")]) each.scrollIntoView({ block: "nearest" });
    this.#shownCard = subject;
  }

  /** Remember the place in the record. After a reload or a lost connection, go back there, and to a download that was waiting. */
  #keepPlace() {
    const remembered = this.#placeToRestore;
    this.#placeToRestore = null;
    if (remembered?.study) send("return_to", { place: remembered.study });
    else rememberPlace({ study: this.view.place });
    if (remembered?.study) this.record.comment.saveAgain();
    if (remembered?.wants_download) send("download");
  }

  #showPane(name) {
    $("#study").dataset.pane = name;
    $(`#panes [value=${name}]`).checked = true;
  }

  #showBranches() {
    const { branches, is_main_line, is_last, main_line_number, has_review } = this.view;
    const button = (words, name, fields) => html("button", { onclick: () => send(name, fields) }, words);
    const choices = branches.length > 1 || is_last ? branches : [];
    const buttons = choices.map(([node, move]) => button(move || "Position", "go", { node }));
    if (!is_main_line) buttons.push(button(has_review ? "Back to the game" : "Main line", "seek", { number: main_line_number }));
    $("#branches").replaceChildren(...buttons);
    $("#branches").hidden = !buttons.length;
  }

  /** The finding that is being tried again, if any. */
  get #retried() {
    return this.review.findingOf(this.view.exercise?.number);
  }

  #findingAfter(finding, by) {
    const { findings } = this.review;
    return findings[findings.findIndex(({ run }) => run.includes(finding?.number)) + by];
  }

  #chooseNext(by) {
    const next = this.#findingAfter(this.#wanted ?? this.finding.finding, by);
    if (next && !this.view.exercise) this.#choose(next);
  }

  #choose(finding) {
    this.problem.cancel();
    this.#wanted = finding;
    if (this.view.is_insight_on) send("show_insight", { on: false });
    send("seek", { number: finding.number - 1 });
  }

  #retry({ number }) {
    send("retry", { number });
  }
}
