// Four small boards: what each part of the engine makes of the position.

import { Board } from "./board.js";
import { $, html, percent, svg, title } from "./dom.js";

const MOST_LABELS = 12;
const PARTS = {
  policy: ["Policy network", "How likely a strong player is to play each move, at first sight."],
  value: ["Value network", "The win rate after each move, by one look and no reading."],
  rollouts: ["Rollouts", "The share of quick games to the end won after the policy's favourites."],
  search: ["Search", "The share of its visits that went to each move. The best of the well-visited is played."],
};

function marksOf(part, byMove) {
  const isShare = part === "policy" || part === "search";
  const ranked = Object.entries(byMove).sort((a, b) => b[1] - a[1]).filter(([, share]) => !isShare || share >= 0.005);
  const [most, least] = [ranked[0]?.[1], isShare ? 0 : ranked.at(-1)?.[1]];
  return ranked.map(([name, figure], rank) => ({
    name,
    kind: rank ? "heat" : "heat top",
    words: rank < MOST_LABELS ? [Math.round(100 * figure)] : [],
    strength: (rank < MOST_LABELS ? 0.3 : 0) + 0.65 * ((figure - least) / (most - least || 1)) ** (isShare ? 0.5 : 4),
  }));
}

export class Insight {
  #panels = Object.entries(PARTS).map(([part, [heading, meaning]]) => {
    const [board, finding] = [new Board(svg("svg", { class: "board small", role: "img" })), html("small")];
    const caption = html("figcaption", {}, html("b", {}, heading), finding, html("small", { class: "quiet" }, meaning));
    $("#insight").append(html("figure", { id: `of-${part}` }, board.element, caption));
    return { part, board, finding };
  });

  show(view) {
    for (const { part, board, finding } of this.#panels) {
      const opinion = view.opinions[part];
      const marks = marksOf(part, opinion?.by_move ?? {});
      board.draw(view);
      board.setMarks(marks);
      const words = [marks.length ? `Prefers ${opinion.variation.slice(0, 6).join(" ") || marks[0].name}.` : "This model has none."];
      if (opinion?.win_rate != null) words.push(`${title(view.to_play)} wins ${percent(opinion.win_rate)}.`);
      finding.textContent = opinion ? words.join(" ") : "Thinking…";
    }
  }
}
