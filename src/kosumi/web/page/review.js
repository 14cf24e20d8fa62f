// The review: its graph, each player's summary, and the list of findings. The server works out all the figures.

import { send } from "./connection.js";
import { $, capitalised, html, svg } from "./dom.js";

const COLOURS = ["black", "white"];
const CLASSES = { good: "Good", inaccuracy: "Inaccurate", mistake: "Mistakes", blunder: "Blunders" };
const PHASES = { opening: "Opening", "middle game": "Middle", endgame: "Endgame" };
const REACH = { mouse: 8, other: 18 }; // A press within this many pixels of a dot chooses it.

const dot = (colour) => html("i", { class: `dot ${colour}`, role: "img", "aria-label": capitalised(colour) });
const points = (loss) => (loss == null ? "–" : loss.toFixed(1));

function summaryTable(id, title, headings, summaries, cellsOf) {
  const heads = headings.map((word) => html("th", { scope: "col" }, word));
  const rows = COLOURS.map((colour) =>
    html("tr", { class: colour }, html("th", { scope: "row" }, dot(colour)), ...cellsOf(summaries[colour]).map((cell) => html("td", {}, cell))),
  );
  return html("table", { id }, html("caption", {}, title), html("tr", {}, html("td"), ...heads), ...rows);
}

function summaryTables(summaries) {
  const phases = ["Game", ...Object.values(PHASES)];
  const lossesOf = (summary) =>
    [summary, ...Object.keys(PHASES).map((phase) => summary.phases[phase])].map((part) => points(part?.moves ? part.mean_loss : null));
  const countsOf = ({ classes }) => Object.keys(CLASSES).map((name) => classes[name]);
  return [
    summaryTable("mean-losses", "Points lost a move", phases, summaries, lossesOf),
    summaryTable("move-classes", "Moves", Object.values(CLASSES), summaries, countsOf),
  ];
}

export class ReviewPanel {
  #review = null;
  #number = 0;
  #listed = "";

  /** `onChoose` and `onRetry` are called with a finding that the user wants to see, or to try again. */
  constructor(onChoose, onRetry) {
    Object.assign(this, { onChoose, onRetry });
    $("#whose").onchange = () => this.#list();
    $("#review-again").onclick = () => send("review_again");
    let isScrubbing = false;
    $("#graph").onpointerdown = (event) => {
      const finding = this.#findingAt(event);
      isScrubbing = !finding;
      if (event.pointerType !== "touch") $("#graph").onpointermove(event);
    };
    $("#graph").onpointermove = (event) => {
      $("#graph").classList.toggle("is-on-dot", Boolean(this.#findingAt(event)));
      if (event.buttons && isScrubbing) this.#seek(event);
    };
    // A finger that goes on to scroll the page never gets this far.
    $("#graph").onpointerup = (event) => {
      const finding = isScrubbing ? null : this.#findingAt(event);
      if (finding) onChoose(finding);
      else if (isScrubbing && event.pointerType === "touch") this.#seek(event);
      isScrubbing = false;
    };
  }

  /** The findings of the chosen player, or of both, with the most important first. */
  get findings() {
    return this.#review?.findings[$("#whose :checked").value] ?? [];
  }

  /** Return Black's win rate and lead after so many moves of the main line, if they are known. */
  evaluation(number) {
    return this.#review?.evaluations[number];
  }

  /** Return the finding that is about this move. */
  findingOf(number) {
    return [this.findings, ...Object.values(this.#review?.findings ?? {})].flat().find((each) => each.number === number);
  }

  show(review) {
    this.#review = review;
    $("#graph").innerHTML = review?.graph ?? ""; // This SVG holds only numbers, and no text from the record.
    $("#graph").classList.toggle("is-whole", Boolean(review?.has_graph));
    $("#progress").value = review?.share_done ?? 0;
    $("#progress").hidden = Boolean(review?.is_finished);
    $("#summary").replaceChildren(...(review?.summaries ? summaryTables(review.summaries) : []));
    $("#summary").hidden = !review?.summaries;
    $("#judge").textContent = review?.judge ? `${review.is_finished ? "Judged by" : "Reviewing with"} ${review.judge}` : "";
    $("#review-again").hidden = !review?.is_finished;
    this.showMove(this.#number);
    this.#list();
  }

  showMove(number) {
    this.#number = number;
    const graph = $("#graph svg");
    if (!graph) return;
    const { width, height } = graph.viewBox.baseVal;
    graph.querySelector(".now")?.remove();
    graph.append(svg("path", { class: "now", d: `M${(width * number) / (this.#review.length || 1)} 0v${height}` }));
  }

  /** Mark the row of the finding that is on the board, if any. */
  showChosen(finding) {
    for (const row of document.querySelectorAll(".findings li")) row.classList.toggle("chosen", Boolean(finding?.run.includes(Number(row.dataset.move))));
  }

  #seek({ clientX }) {
    const { left, width } = $("#graph").getBoundingClientRect();
    if (this.#review) send("seek", { number: Math.round(((clientX - left) / width) * this.#review.length) });
  }

  #findingAt({ clientX, clientY, pointerType }) {
    const dots = [...document.querySelectorAll("#graph [data-move]")].map((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return { number: Number(element.dataset.move), distance: Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY) };
    });
    const [nearest] = dots.filter(({ distance }) => distance <= (REACH[pointerType] ?? REACH.other)).sort((a, b) => a.distance - b.distance);
    return this.findingOf(nearest?.number);
  }

  #list() {
    const { findings } = this;
    const [review, colour] = [this.#review, $("#whose :checked").value];
    const filterNote = review?.findings.both.length && !findings.length ? `No move of ${capitalised(colour)}'s is listed. ` : "";
    $("#review-note").textContent = review?.is_finished ? filterNote + review.note : "";
    $("#findings-heading").hidden = !review?.findings.both.length;
    const listed = JSON.stringify(findings);
    if (listed === this.#listed) return;
    this.#listed = listed;
    const hasDeciding = findings.some((each) => each.is_deciding);
    const [first, others] = [true, false].map((isFirst) => findings.filter((each) => (each.is_deciding || !hasDeciding) === isFirst));
    $("#mistakes").replaceChildren(...first.map((each) => this.#row(each)));
    $("#other-mistakes ol").replaceChildren(...others.map((each) => this.#row(each)));
    $("#other-mistakes summary").textContent = `${others.length} more`;
    $("#other-mistakes").hidden = !others.length;
  }

  /** A row does not name the better move, so that it can still be tried. */
  #row(finding) {
    const { number, colour, played, points_lost, reason, run } = finding;
    const show = html(
      "button",
      { class: "plain", onclick: () => this.onChoose(finding) },
      dot(colour),
      html("span", {}, `${number}. ${played[0]} `, html("b", { class: "loss" }, `−${points(points_lost)}`)),
      run.length > 1 ? html("span", { class: "quiet" }, ` ×${run.length}`) : "",
      html("small", {}, capitalised(this.#review.reason_titles[reason?.kind] ?? `in the ${finding.phase}`)),
    );
    return html("li", { class: colour, "data-move": number }, show, html("button", { onclick: () => this.onRetry(finding) }, "Try again"));
  }
}
