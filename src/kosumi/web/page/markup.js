// The marks that an SGF record puts on the board: symbols, labels, territory, arrows and lines.

import { UNIT } from "./board.js";
import { svg } from "./dom.js";

const SYMBOLS = {
  triangle: "M0-12 10.4 6H-10.4z",
  square: "M-9-9H9V9H-9z",
  circle: "M0-10.5a10.5 10.5 0 1 0 .01 0z",
  cross: "M-8.5-8.5 8.5 8.5M8.5-8.5-8.5 8.5",
};
const FONT_SIZES = [24, 24, 22, 17]; // By the length of a label. Longer ones get a plate of their own.
const LONG_FONT_SIZE = 14;
const LONGEST_LABEL = 24;
const ARROW_HEAD = 15;

function label(text) {
  const letters = [...text];
  if (letters.length < FONT_SIZES.length) return [svg("text", { "font-size": FONT_SIZES[letters.length] }, text)];
  const shown = letters.length > LONGEST_LABEL ? [...letters.slice(0, LONGEST_LABEL - 1), "…"] : letters;
  const width = LONG_FONT_SIZE * shown.reduce((sum, letter) => sum + (letter > "\u2e7f" ? 1 : 0.64), 0);
  const plate = svg("rect", { class: "backing", x: -width / 2 - 3, y: -10, width: width + 6, height: 20, rx: 4 });
  const words = svg("text", { "font-size": LONG_FONT_SIZE, textLength: width, lengthAdjust: "spacingAndGlyphs" }, shown.join(""));
  return [svg("g", { class: "long" }, plate, words)];
}

function stroke(board, kind, ends) {
  const [[x0, y0], [x, y]] = ends.map((name) => board.centreOf(name));
  const angle = Math.atan2(y - y0, x - x0);
  const barb = (turn) => `${x - ARROW_HEAD * Math.cos(angle + turn)} ${y - ARROW_HEAD * Math.sin(angle + turn)}`;
  const head = kind === "arrow" ? `M${barb(0.45)}L${x} ${y}L${barb(-0.45)}` : "";
  return svg("path", { class: kind, d: `M${x0} ${y0}L${x} ${y}${head}` });
}

/** Return the points that carry a symbol or a label, which nothing else may cover. */
export const markedPoints = ({ symbols, labels }) => new Set([...Object.keys(symbols), ...Object.keys(labels)]);

/** Draw the markup of a view. The board must already show its stones. */
export function drawMarkup(board, { symbols, labels, selected, territory, arrows, lines }) {
  const at = (name, kind, ...parts) => {
    const stone = board.stoneAt(name);
    const place = { class: `${kind} on-${stone ?? "wood"}`, transform: `translate(${board.centreOf(name).join(" ")})`, "data-point": name };
    return svg("g", place, ...(kind === "label" && !stone ? [svg("circle", { class: "backing", r: 14 })] : []), ...parts);
  };
  const square = (side, kind) => svg("rect", { class: kind, x: -side / 2, y: -side / 2, width: side, height: side });
  board.showMarkup([
    ...selected.map((name) => at(name, "selection", square(UNIT - 2, "selected"))),
    ...Object.entries(territory).map(([name, colour]) => at(name, "area", square(15, `territory ${colour}`))),
    ...lines.map((ends) => stroke(board, "line", ends)),
    ...arrows.map((ends) => stroke(board, "arrow", ends)),
    ...Object.entries(symbols).map(([name, symbol]) => at(name, symbol, svg("path", { d: SYMBOLS[symbol] }))),
    ...Object.entries(labels).map(([name, text]) => at(name, "label", ...label(text))),
  ]);
}
