// "How it thinks": how each part of the engine rates the moves, as in Figure 5 of the AlphaGo paper
// (Silver et al. 2016). One view fills the main board, or four small boards show them side by side.

import { Board } from "./board.js";
import { send } from "./connection.js";
import { $, html, percent, svg, capitalised } from "./dom.js";

const MOST_LABELS = 12;
const MOVES_NAMED = 3;
const LONGEST_VARIATION = 12;
const PARTS = {
  policy: ["Policy network", "How likely a strong player is to choose each move, judged without reading."],
  value: ["Value network", "The win rate after each move, judged without reading."],
  rollouts: ["Rollouts", "How often each likely move wins when the game is played out quickly."],
  search: ["Search", "Each move's share of the visits. kosumi plays the best well-visited move."],
};
const VARIATION = ["Variation", "The line of play that the search visited most."];

function marksOf(part, byMove, mostLabels) {
  const isShare = part === "policy" || part === "search";
  const ranked = Object.entries(byMove).sort((a, b) => b[1] - a[1]).filter(([, share]) => !isShare || share >= 0.005);
  const [most, least] = [ranked[0]?.[1], isShare ? 0 : ranked.at(-1)?.[1]];
  return ranked.map(([name, figure], rank) => ({
    name,
    figure,
    kind: rank ? "heat" : "heat top",
    words: rank < mostLabels ? [Math.min(99, Math.round(100 * figure))] : [],
    opacity: (rank < mostLabels ? 0.15 : rank < MOST_LABELS ? 0.3 : 0) + 0.65 * ((figure - least) / (most - least || 1)) ** (isShare ? 0.5 : 4),
  }));
}

function summaryOf(part, { insight, to_play }) {
  const figures = insight[part === "variation" ? "search" : part];
  if (!figures) return "Thinking…";
  if (part === "variation") return figures.variation.slice(0, LONGEST_VARIATION).join(" ");
  const best = marksOf(part, figures.by_move, 0).slice(0, MOVES_NAMED).map(({ name, figure }) => `${name} ${percent(figure)}`);
  if (!best.length) return "This model has no such network.";
  return `Prefers ${best.join(", ")}.` + (figures.win_rate == null ? "" : ` ${capitalised(to_play)} wins ${percent(figures.win_rate)}.`);
}

export class InsightPanel {
  #small = Object.entries(PARTS).map(([part, [heading]]) => {
    const [board, summary] = [new Board(svg("svg", { class: "board small", role: "img" })), html("small")];
    const onclick = () => $(`#insight-views [value=${part}]`).click();
    $("#insight").append(html("figure", { id: `of-${part}`, onclick }, board.element, html("figcaption", {}, html("b", {}, heading), summary)));
    return { part, board, summary };
  });

  constructor(board, onChange) {
    this.board = board;
    const ask = () => send("show_insight", { on: $("#show-insight").checked, first: { all: "policy", variation: "search" }[this.#part] ?? this.#part });
    $("#show-insight").onchange = ask;
    $("#insight-views").onchange = () => (ask(), onChange());
    $("#close-insight").onclick = () => $("#show-insight").click();
  }

  show(view) {
    const [part, isOn] = [this.#part, view.is_insight_on];
    $("#show-insight").checked = isOn;
    $("#show-insight").disabled = Boolean(view.problem || view.exercise);
    $("#insight-card").hidden = !isOn;
    this.#showSmallBoards(isOn && part === "all");
    if (!isOn) return;
    const [heading, meaning] = part === "all" ? ["How it thinks", "Choose a board to enlarge it."] : (PARTS[part] ?? VARIATION);
    $("#insight-card h2").textContent = heading;
    $("#insight-meaning").textContent = meaning;
    $("#insight-summary").textContent = part === "all" ? "" : summaryOf(part, view);
    for (const { part: each, board, summary } of part === "all" ? this.#small : []) {
      board.draw(view);
      board.showMarks(marksOf(each, view.insight[each]?.by_move ?? {}, board.isCramped ? 0 : MOST_LABELS));
      summary.textContent = summaryOf(each, view);
    }
  }

  /** Draw the chosen view on the main board. */
  draw({ insight, to_play }) {
    const part = this.#part;
    this.board.showMarks(marksOf(part, insight[part]?.by_move ?? {}, MOST_LABELS));
    this.board.showVariation(part === "variation" ? (insight.search?.variation.slice(0, LONGEST_VARIATION) ?? []) : [], to_play);
  }

  hide() {
    this.#showSmallBoards(false);
  }

  #showSmallBoards(isShown) {
    $("#stage").classList.toggle("shows-insight", isShown);
    $("#insight").hidden = !isShown;
  }

  get #part() {
    return $("#insight-views :checked").value;
  }
}
