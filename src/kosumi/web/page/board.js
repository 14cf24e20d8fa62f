// A Go board drawn in SVG. It knows no rules: the server says which stones are on it and which moves are legal.

import { isDoubleClick, other, svg } from "./dom.js";

const LETTERS = "ABCDEFGHJKLMNOPQRST";
const UNIT = 40; // The distance between lines, in SVG units.
const STONE_RADIUS = 19.4;
const COLOURS = { X: "black", O: "white" };
const SMALLEST_TAP = 30; // With fewer pixels between lines, a first tap only moves the cursor.

export const nameOf = (index, size) => LETTERS[index % size] + (size - Math.floor(index / size));
export const indexOf = (name, size) => (size - Number(name.slice(1))) * size + LETTERS.indexOf(name[0]);
export const isPoint = (name) => Boolean(name) && name !== "pass";

function starPoints(size) {
  const [low, middle] = [size >= 12 ? 3 : 2, (size - 1) / 2];
  const lines = size < 7 ? [] : [low, size - 1 - low, ...(size % 2 && size >= 15 ? [middle] : [])];
  const centre = size % 2 && size >= 5 ? [[middle, middle]] : [];
  return [...lines.flatMap((x) => lines.map((y) => [x, y])), ...centre];
}

export class Board {
  /** The colour of the stone that a click would play, or null if the user may not play. */
  nextColour = null;
  onPick = () => {};
  onHover = () => {};
  #cursor = null;
  #layers = {};
  #points = "";
  size = 0;

  constructor(element) {
    this.element = element;
    for (const name of ["grid", "shadows", "stones", "ownership", "marks", "variation", "pointer"]) {
      element.append((this.#layers[name] = svg("g", { class: name })));
    }
  }

  /** Start reacting to the mouse and to touch. The small boards of "How it thinks" never do. */
  listen() {
    let isTouch = false;
    const { element } = this;
    element.addEventListener("pointerdown", (event) => (isTouch = event.pointerType === "touch"));
    element.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "touch") this.#setCursor(this.#indexAt(event));
    });
    element.addEventListener("pointerleave", (event) => {
      if (event.pointerType !== "touch") this.#setCursor(null);
    });
    element.addEventListener("click", (event) => {
      const index = this.#indexAt(event);
      const takesTwoTaps = isTouch && element.getScreenCTM().a * UNIT < SMALLEST_TAP;
      if (takesTwoTaps && index !== this.#cursor) return this.#setCursor(index);
      if (!takesTwoTaps && isDoubleClick(event)) return;
      if (isTouch) this.#setCursor(null);
      if (index !== null) this.onPick(nameOf(index, this.size), event.shiftKey);
    });
  }

  /** Move the keyboard's cursor. If it is not shown yet, it appears in the centre. */
  moveCursor(across, down) {
    const { size } = this;
    const within = (at) => Math.max(0, Math.min(size - 1, at));
    const [x, y] = [this.#cursor % size, Math.floor(this.#cursor / size)];
    const centre = Math.floor(size / 2) * (size + 1);
    this.element.focus();
    this.#setCursor(this.#cursor === null ? centre : within(y + down) * size + within(x + across));
  }

  get cursorPoint() {
    return this.#cursor === null ? null : nameOf(this.#cursor, this.size);
  }

  pickAtCursor() {
    if (this.cursorPoint) this.onPick(this.cursorPoint, false);
  }

  /** Draw the stones and clear all marks. `dead` lists the points whose stones are shown as dead. */
  draw({ size, points, last }, dead = []) {
    if (size !== this.size) this.#drawGrid(size);
    this.#points = points;
    for (const name of ["shadows", "stones", "ownership", "marks", "variation"]) this.#layers[name].replaceChildren();
    [...points].forEach((symbol, index) => {
      const name = nameOf(index, size);
      if (COLOURS[symbol]) this.#addStone(name, COLOURS[symbol], dead.includes(name));
    });
    this.#markLast(last);
    this.element.classList.remove("has-variation");
    this.#drawCursor();
  }

  /** Show a stone before the server has answered. */
  put(name, colour) {
    const index = indexOf(name, this.size);
    this.#points = this.#points.slice(0, index) + (colour === "black" ? "X" : "O") + this.#points.slice(index + 1);
    this.showMarks([]);
    this.showVariation([]);
    this.#addStone(name, colour, false);
    this.#markLast(name);
    this.#drawCursor();
  }

  isLegal = (name) => this.#points[indexOf(name, this.size)] === ".";
  stoneAt = (name) => COLOURS[this.#points[indexOf(name, this.size)]];

  /** Draw a square on each point, from -1 (White's) to 1 (Black's). A stone that owns its point gets none. */
  showOwnership(owners) {
    const squares = owners.flatMap((share, index) => {
      const [name, owner] = [nameOf(index, this.size), share > 0 ? "black" : "white"];
      if (Math.abs(share) < 0.15 || this.stoneAt(name) === owner) return [];
      const side = 4 + 14 * Math.abs(share);
      const square = { x: -side / 2, y: -side / 2, width: side, height: side, rx: 1.5, class: owner };
      return svg("rect", { ...square, transform: this.#place(name) });
    });
    this.#layers.ownership.replaceChildren(...squares);
  }

  /** Draw discs. A mark has a point `name`, a CSS class `kind`, up to two lines of `words`, and an `opacity`. */
  showMarks(marks) {
    const discs = marks.filter(({ name }) => isPoint(name)).map(({ name, kind, words = [], opacity = 1 }) =>
      svg(
        "g",
        { class: `mark ${kind} lines-${words.length}`, transform: this.#place(name), "data-point": name },
        svg("circle", { r: STONE_RADIUS - 0.6, "fill-opacity": opacity }),
        ...words.map((word, row) => svg("text", { y: words.length > 1 ? [-5.5, 8][row] : 0 }, word)),
      ),
    );
    this.#layers.marks.replaceChildren(...discs);
  }

  /** Show a variation as numbered stones, starting with `colour`. The marks are hidden meanwhile. */
  showVariation(moves, colour) {
    const shown = new Map();
    moves.forEach((name, number) => {
      const stoneColour = number % 2 ? other(colour) : colour;
      if (!isPoint(name) || shown.has(name)) return;
      const parts = [svg("circle", { r: STONE_RADIUS }), svg("text", {}, number + 1)];
      shown.set(name, svg("g", { class: stoneColour, transform: this.#place(name) }, ...parts));
    });
    this.#layers.variation.replaceChildren(...shown.values());
    this.element.classList.toggle("has-variation", shown.size > 0);
  }

  #place(name) {
    const index = indexOf(name, this.size);
    return `translate(${(index % this.size) * UNIT} ${Math.floor(index / this.size) * UNIT})`;
  }

  #addStone(name, colour, isDead) {
    const transform = this.#place(name);
    if (!isDead) this.#layers.shadows.append(svg("circle", { r: STONE_RADIUS + 2, cx: 1.5, cy: 2.5, transform }));
    const kind = `stone ${colour}${isDead ? " dead" : ""}`;
    this.#layers.stones.append(svg("circle", { r: STONE_RADIUS, transform, class: kind, "data-point": name }));
  }

  #markLast(name) {
    this.#layers.stones.querySelector(".last")?.remove();
    if (!isPoint(name) || !this.stoneAt(name)) return;
    const ring = { r: 9.5, transform: this.#place(name), class: `last on-${this.stoneAt(name)}` };
    this.#layers.stones.append(svg("circle", ring));
  }

  #drawGrid(size) {
    [this.size, this.#cursor] = [size, null];
    const [far, fontSize] = [(size - 1) * UNIT, 6 + size * 0.45];
    const [margin, away] = [STONE_RADIUS + 2.1 * fontSize, STONE_RADIUS + 1.05 * fontSize];
    this.element.setAttribute("viewBox", [-margin, -margin, far + 2 * margin, far + 2 * margin].join(" "));
    const parts = [svg("rect", { width: far, height: far })];
    for (let line = 0; line < size; line++) {
      const at = line * UNIT;
      parts.push(svg("path", { d: `M0 ${at}H${far}M${at} 0V${far}` }));
      for (const edge of [-away, far + away]) {
        parts.push(svg("text", { x: at, y: edge, "font-size": fontSize }, LETTERS[line]));
        parts.push(svg("text", { x: edge, y: at, "font-size": fontSize }, size - line));
      }
    }
    for (const [x, y] of starPoints(size)) parts.push(svg("circle", { cx: x * UNIT, cy: y * UNIT, r: 2.2 + size / 12 }));
    this.#layers.grid.replaceChildren(...parts);
  }

  #indexAt({ clientX, clientY }) {
    const at = new DOMPoint(clientX, clientY).matrixTransform(this.element.getScreenCTM().inverse());
    const [x, y] = [Math.round(at.x / UNIT), Math.round(at.y / UNIT)];
    return Math.min(x, y) >= 0 && Math.max(x, y) < this.size ? y * this.size + x : null;
  }

  #setCursor(index) {
    if (index === this.#cursor) return;
    this.#cursor = index;
    this.#drawCursor();
    this.onHover(this.cursorPoint);
  }

  #drawCursor() {
    this.#layers.pointer.replaceChildren();
    if (this.#cursor === null) return;
    const name = nameOf(this.#cursor, this.size);
    const kind = this.nextColour && this.isLegal(name) ? `preview ${this.nextColour}` : "cursor";
    this.#layers.pointer.append(svg("circle", { r: STONE_RADIUS, transform: this.#place(name), class: kind }));
  }
}
