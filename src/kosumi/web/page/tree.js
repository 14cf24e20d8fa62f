// The tree of a record's variations. The server lays it out, in columns and rows.

import { send } from "./connection.js";
import { $, svg } from "./dom.js";

const PITCH = 26; // The pixels between two columns, or two rows.
const RADIUS = 8;

const centre = ([column, row]) => [(column + 0.5) * PITCH, (row + 0.5) * PITCH];

/** A stroke that passes other rows runs between two columns, so that it touches none of their nodes. */
function branch({ at, from }) {
  const [[x, y], [parentX, parentY]] = [centre(at), centre(from)];
  const descent = y > parentY ? `l${PITCH / 2} ${PITCH / 2}V${y - PITCH / 2}` : "";
  return `M${parentX} ${parentY}${descent}L${x} ${y}`;
}

function nodeShape({ node, at, kind, has_note }) {
  return svg(
    "g",
    { class: `node ${kind}`, transform: `translate(${centre(at).join(" ")})`, "data-node": node },
    svg("rect", { class: "cell", x: -PITCH / 2, y: -PITCH / 2, width: PITCH, height: PITCH, rx: 6 }),
    kind === "other" ? svg("path", { d: `M0-${RADIUS} ${RADIUS} 0 0 ${RADIUS}-${RADIUS} 0z` }) : svg("circle", { r: RADIUS }),
    ...(has_note ? [svg("circle", { class: "note", r: 2.8 })] : []),
  );
}

export class VariationTree {
  #box = $("#tree");
  #drawn = "";

  constructor() {
    this.#box.onclick = ({ target }) => {
      const node = target.closest("[data-node]")?.dataset.node;
      if (node) send("go", { node: Number(node) });
    };
    new ResizeObserver(() => this.#scrollToCurrent()).observe(this.#box); // Its tab may have been hidden.
  }

  show({ tree, node }) {
    const drawn = JSON.stringify(tree);
    if (drawn !== this.#drawn) this.#box.replaceChildren(...(tree.length ? [this.#picture(tree)] : []));
    this.#drawn = drawn;
    this.#box.querySelector(".current")?.classList.remove("current");
    this.#box.querySelector(`[data-node="${node}"]`)?.classList.add("current");
    this.#scrollToCurrent();
  }

  #picture(nodes) {
    const [[left, width], [top, height]] = [0, 1].map((axis) => {
      const places = nodes.map(({ at }) => at[axis]);
      return [Math.min(...places) * PITCH, (Math.max(...places) - Math.min(...places) + 1) * PITCH];
    });
    const branches = svg("path", { class: "branches", d: nodes.filter(({ from }) => from).map(branch).join("") });
    return svg("svg", { width, height, viewBox: [left, top, width, height].join(" ") }, branches, ...nodes.map(nodeShape));
  }

  /** Scroll the tree alone. `scrollIntoView` would move the whole page too. */
  #scrollToCurrent() {
    const [box, current] = [this.#box, this.#box.querySelector(".current")].map((each) => each?.getBoundingClientRect());
    if (!current) return;
    const past = (low, high, room) => Math.min(0, current[low] - box[low] - room) + Math.max(0, current[high] - box[high] + room);
    this.#box.scrollBy(past("left", "right", 2 * PITCH), past("top", "bottom", PITCH));
  }
}
