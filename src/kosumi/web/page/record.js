// The record itself: its games, its comments, its tree, and the tools that edit it.

import { on, send } from "./connection.js";
import { $, html } from "./dom.js";
import { VariationTree } from "./tree.js";

const TYPING_PAUSE_MS = 500; // A comment is saved after a pause of this length.

/** The box in which a node's comment is read and written. */
class CommentBox {
  #box = $("#comment");
  #route = null;
  #draft = null; // What was typed last, until the server has answered since it was sent.
  #draftWhenLost = null;
  #timer = null;

  constructor() {
    this.#box.oninput = () => {
      this.#draft = { route: this.#route, text: this.#box.value };
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#save(), TYPING_PAUSE_MS);
    };
    this.#box.onkeydown = ({ key }) => void (key === "Escape" && this.#box.blur());
    this.#box.onblur = () => this.#save();
    // A tap on a button or on the board need not take the focus away.
    addEventListener("pointerdown", ({ target }) => target !== this.#box && this.#box.blur(), { capture: true });
    for (const event of ["beforeunload", "drop"]) addEventListener(event, () => this.#save());
    on("lost", () => (this.#draftWhenLost ??= this.#draft));
    on("view", () => this.#timer || (this.#draft = null));
  }

  /** Send what was typed as the connection was lost, now that the same record is open again. */
  saveAgain() {
    if (this.#draftWhenLost) send("set_comment", this.#draftWhenLost);
    this.#draftWhenLost = null;
  }

  #save() {
    if (this.#timer) send("set_comment", this.#draft);
    clearTimeout(this.#timer);
    this.#timer = null;
  }

  show({ comment, place: { route } }) {
    const isBeingWritten = String(route) === String(this.#route) && document.activeElement === this.#box;
    if (!isBeingWritten && this.#box.value !== comment) [this.#box.value, this.#box.scrollTop] = [comment, 0];
    this.#route = route;
  }
}

export class RecordPanel {
  comment = new CommentBox();
  #tree = new VariationTree();
  #view = null;

  constructor() {
    const chooseGame = (number) => send("choose_game", { number });
    $("#earlier-game").onclick = () => chooseGame(this.#view.collection.number - 1);
    $("#later-game").onclick = () => chooseGame(this.#view.collection.number + 1);
    $("#game-number").onchange = ({ target }) => target.reportValidity() && chooseGame(Number(target.value));
    $("#undo-edit").onclick = () => send("undo_edit");
    $("#redo-edit").onclick = () => send("redo_edit");
    $("#study-pass").onclick = () => send("play", { move: "pass" });
    $("#swap-turn").onclick = () => send("swap_turn");
    $("#remove").onclick = () => send("remove");
    $("#rules-form").rules.append(...[...$("#new-dialog form").rules].map((option) => option.cloneNode(true)));
    $("#rules-form").onchange = $("#rules-form").onsubmit = (event) => {
      const { komi, rules } = event.currentTarget;
      event.preventDefault();
      if (komi.reportValidity()) send("set_rules", { komi: Number(komi.value), rules: rules.value });
    };
    addEventListener("keydown", (event) => {
      const button = { z: event.shiftKey ? "#redo-edit" : "#undo-edit", y: "#redo-edit" }[event.key?.toLowerCase()];
      if (!button || !(event.ctrlKey || event.metaKey) || $("#study").hidden || $("main").inert) return;
      if ($("dialog[open]") || event.target.closest("textarea, input[type=number]")) return;
      event.preventDefault();
      $(button).click();
    });
  }

  /** The chosen tool: "" plays moves, a colour places stones, and any other value is a mark. */
  get tool() {
    return $("#tool :checked").value;
  }

  show(view) {
    const { number, count } = (this.#view = view).collection;
    $("#collection").hidden = count === 1;
    Object.assign($("#game-number"), { value: number, max: count });
    $("#game-word").textContent = view.has_solution ? "Problem" : "Game";
    $("#game-count").textContent = count.toLocaleString("en");
    $("#earlier-game").disabled = number === 1;
    $("#later-game").disabled = number === count;
    $("#warnings").replaceChildren(...view.warnings.map((warning) => html("p", {}, warning)));
    $("#warnings").hidden = !view.warnings.length;

    $("#node-name").textContent = view.node_name;
    $("#annotations").textContent = view.annotations.join(" · ");
    $("#notes").classList.toggle("is-empty", !(view.comment || view.node_name || view.annotations.length));
    this.comment.show(view);
    this.#tree.show(view);
    $("#undo-edit").disabled = !view.can_undo;
    $("#redo-edit").disabled = !view.can_redo;
    $("#remove").disabled = view.is_root;
    $("#rules-form").komi.value = view.komi;
    $("#rules-form").rules.value = view.rules.toLowerCase();
  }
}
