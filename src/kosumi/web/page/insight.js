// "How it thinks": four small boards that show how each part of the engine rates the moves,
// as in Figure 5 of the AlphaGo paper (Silver et al. 2016).

import { Board } from "./board.js";
import { $, html, percent, svg, capitalised } from "./dom.js";

const MOST_LABELS = 12;
const PARTS = {
  policy: ["Policy network", "How likely a strong player is to choose each move, judged without reading."],
  value: ["Value network", "The win rate after each move, judged without reading."],
  rollouts: ["Rollouts", "How often each likely move wins when the game is played out quickly."],
  search: ["Search", "Each move's share of the visits. kosumi plays the best well-visited move."],
};

function marksOf(part, byMove) {
  const isShare = part === "policy" || part === "search";
  const ranked = Object.entries(byMove).sort((a, b) => b[1] - a[1]).filter(([, share]) => !isShare || share >= 0.005);
  const [most, least] = [ranked[0]?.[1], isShare ? 0 : ranked.at(-1)?.[1]];
  return ranked.map(([name, figure], rank) => ({
    name,
    kind: rank ? "heat" : "heat top",
    words: rank < MOST_LABELS ? [Math.round(100 * figure)] : [],
    opacity: (rank < MOST_LABELS ? 0.3 : 0) + 0.65 * ((figure - least) / (most - least || 1)) ** (isShare ? 0.5 : 4),
  }));
}

export class InsightPanel {
  #panels = Object.entries(PARTS).map(([part, [heading, meaning]]) => {
    const [board, summary] = [new Board(svg("svg", { class: "board small", role: "img" })), html("small")];
    const caption = html("figcaption", {}, html("b", {}, heading), summary, html("small", { class: "quiet" }, meaning));
    $("#insight").append(html("figure", { id: `of-${part}` }, board.element, caption));
    return { part, board, summary };
  });

  show(view) {
    for (const { part, board, summary } of this.#panels) {
      const figures = view.insight[part];
      const marks = marksOf(part, figures?.by_move ?? {});
      board.draw(view);
      board.showMarks(marks);
      const words = [marks.length ? `Prefers ${figures.variation.slice(0, 6).join(" ") || marks[0].name}.` : "This model has no such network."];
      if (figures?.win_rate != null) words.push(`${capitalised(view.to_play)} wins ${percent(figures.win_rate)}.`);
      summary.textContent = figures ? words.join(" ") : "Thinking…";
    }
  }
}
