// A Go board drawn in SVG. It knows no rules: the server says which stones are on it and which moves are legal.

import { isDoubleClick, other, svg } from "./dom.js";

const LETTERS = "ABCDEFGHJKLMNOPQRST";
export const UNIT = 40; // The distance between lines, in SVG units.
const STONE_RADIUS = 19.4;
const COLOURS = { X: "black", O: "white" };
const SMALLEST_TAP = 30; // With fewer pixels between lines, a first tap only moves the cursor.
const NARROWEST_ZOOM = 10; // In lines.
const HINT_PIXELS = 14; // The height of the words that ask for a second tap.
const SQUARE = { x: -UNIT / 2, y: -UNIT / 2, width: UNIT, height: UNIT };
const OVERLAYS = ["ownership", "shade", "highlight", "markup", "marks", "variation"];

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
  #isAiming = false; // Whether a first tap has set the cursor.
  #margin = 0;
  #layers = {};
  #points = "";
  size = 0;

  constructor(element) {
    this.element = element;
    for (const name of ["grid", "shadows", "stones", ...OVERLAYS, "pointer"]) {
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
      const takesTwoTaps = isTouch && this.isCramped;
      if (takesTwoTaps && index !== this.#cursor) return this.#setCursor(index, true);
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

  /** Whether the lines are too close together for a finger, or for two figures on a point. */
  get isCramped() {
    return (this.element.getScreenCTM()?.a ?? 1) * UNIT < SMALLEST_TAP;
  }

  get cursorPoint() {
    return this.#cursor === null ? null : nameOf(this.#cursor, this.size);
  }

  pickAtCursor() {
    if (this.cursorPoint) this.onPick(this.cursorPoint, false);
  }

  /**
   * Draw the stones and clear all marks. `dead` lists the points whose stones are shown as dead.
   * If `zoom` lists any points, only the part of the board around them is shown.
   */
  draw({ size, points, last, zoom = [] }, dead = []) {
    if (size !== this.size) this.#drawGrid(size);
    this.#zoomTo(zoom);
    this.#points = points;
    for (const name of ["shadows", "stones", ...OVERLAYS]) this.#layers[name].replaceChildren();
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
        ...(words.length && opacity < 1 ? [svg("circle", { r: STONE_RADIUS - 0.6, class: "backing" })] : []),
        svg("circle", { r: STONE_RADIUS - 0.6, "fill-opacity": opacity }),
        ...words.map((word, row) => svg("text", { y: words.length > 1 ? [-5.5, 8][row] : 0 }, word)),
      ),
    );
    this.#layers.marks.replaceChildren(...discs);
  }

  /** Show a variation as numbered stones, starting with `colour`. The marks are hidden meanwhile. */
  showVariation(moves, colour) {
    this.#showNumbered(moves.map((name, number) => [number % 2 ? other(colour) : colour, name]), 1, "imagined");
  }

  /** Show moves that were really played, each as [colour, point], with their numbers in the game. */
  showGameMoves(moves, firstNumber) {
    this.#showNumbered(moves, firstNumber, "real");
  }

  /** Ring the stones and tint the empty points among these, to show which group or area is meant. */
  highlight(points) {
    this.#layers.highlight.replaceChildren(
      ...points.filter(isPoint).map((name) => {
        const [tag, shape] = this.stoneAt(name) ? ["circle", { r: STONE_RADIUS - 2 }] : ["rect", SQUARE];
        return svg(tag, { ...shape, transform: this.#place(name), "data-point": name });
      }),
    );
  }

  /** Fade these points into the wood. */
  shade(points) {
    const squares = points.map((name) => this.centreOf(name)).map(([x, y]) => `M${x - UNIT / 2} ${y - UNIT / 2}h${UNIT}v${UNIT}h${-UNIT}z`);
    this.#layers.shade.replaceChildren(...(points.length ? [svg("path", { d: squares.join("") })] : []));
  }

  /** Draw the record's own marks, which markup.js has made. */
  showMarkup(elements) {
    this.#layers.markup.replaceChildren(...elements);
  }

  /** Return the names of all points but these. */
  pointsOutside(points) {
    const inside = new Set(points);
    return [...this.#points].map((_, index) => nameOf(index, this.size)).filter((name) => !inside.has(name));
  }

  /** Return a point's [x, y] in the board's SVG units. */
  centreOf(name) {
    const index = indexOf(name, this.size);
    return [(index % this.size) * UNIT, Math.floor(index / this.size) * UNIT];
  }

  #place(name) {
    return `translate(${this.centreOf(name).join(" ")})`;
  }

  #showNumbered(moves, firstNumber, kind) {
    const shown = new Map();
    moves.forEach(([colour, name], index) => {
      if (!isPoint(name) || shown.has(name)) return;
      const number = firstNumber + index;
      const parts = [svg("circle", { r: STONE_RADIUS }), svg("text", { class: number > 99 ? "long" : "" }, number)];
      shown.set(name, svg("g", { class: `${colour} ${kind}`, transform: this.#place(name), "data-point": name }, ...parts));
    });
    this.#layers.variation.replaceChildren(...shown.values());
    this.element.classList.toggle("has-variation", shown.size > 0);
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
    this.#margin = margin;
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

  /** Show the smallest square that holds these points, with the coordinates on each edge that it reaches. */
  #zoomTo(points) {
    const [far, places] = [(this.size - 1) * UNIT, points.map((name) => this.centreOf(name))];
    const [first, last] = [-this.#margin, far + this.#margin];
    const spans = [0, 1].map((axis) => {
      const along = points.length ? places.map((place) => place[axis]) : [0, far];
      const [low, high] = [Math.min(...along), Math.max(...along)];
      return [low > 0 ? Math.max(first, low - UNIT / 2) : first, high < far ? Math.min(last, high + UNIT / 2) : last];
    });
    const side = Math.min(last - first, Math.max(NARROWEST_ZOOM * UNIT, ...spans.map(([low, high]) => high - low)));
    const corner = spans.map(([low, high]) => Math.max(first, Math.min((low + high - side) / 2, last - side)));
    this.element.setAttribute("viewBox", [...corner, side, side].join(" "));
  }

  #indexAt({ clientX, clientY }) {
    const at = new DOMPoint(clientX, clientY).matrixTransform(this.element.getScreenCTM().inverse());
    const [x, y] = [Math.round(at.x / UNIT), Math.round(at.y / UNIT)];
    return Math.min(x, y) >= 0 && Math.max(x, y) < this.size ? y * this.size + x : null;
  }

  #setCursor(index, isAiming = false) {
    if (index === this.#cursor) return;
    [this.#cursor, this.#isAiming] = [index, isAiming];
    this.#drawCursor();
    this.onHover(this.cursorPoint);
  }

  #drawCursor() {
    this.#layers.pointer.replaceChildren();
    if (this.#cursor === null) return;
    const name = nameOf(this.#cursor, this.size);
    const kind = this.nextColour && this.isLegal(name) ? `preview ${this.nextColour}` : "cursor";
    this.#layers.pointer.append(svg("circle", { r: STONE_RADIUS, transform: this.#place(name), class: kind }));
    if (this.#isAiming) this.#drawAim(name, kind !== "cursor");
  }

  /** Show where a first tap landed, with lines that reach out from under the finger, and ask for the second. */
  #drawAim(name, isMove) {
    const [[x, y], far, box] = [this.centreOf(name), (this.size - 1) * UNIT, this.element.viewBox.baseVal];
    const [radius, height] = [STONE_RADIUS + 6, HINT_PIXELS / (this.element.getScreenCTM()?.a || 1)];
    const lines = `M0 ${y}H${Math.max(0, x - radius)}M${Math.min(far, x + radius)} ${y}H${far}M${x} 0V${Math.max(0, y - radius)}M${x} ${Math.min(far, y + radius)}V${far}`;
    const edge = y > box.y + box.height / 2 ? box.y + height : box.y + box.height - height;
    const hint = svg(
      "g",
      { class: "tap-hint", transform: `translate(${box.x + box.width / 2} ${edge}) scale(${height / HINT_PIXELS})` },
      svg("rect", { x: -92, y: -11, width: 184, height: 22, rx: 11 }),
      svg("text", { "font-size": HINT_PIXELS }, `Tap again to ${isMove ? "play" : "choose"} ${name}`),
    );
    this.#layers.pointer.append(svg("path", { class: "aim", d: lines }), svg("circle", { class: "aim", cx: x, cy: y, r: radius }), hint);
  }
}
