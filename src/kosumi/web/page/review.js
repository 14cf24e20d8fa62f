// The review's graph, and its list of the worst moves.

import { $, capitalised, html, svg } from "./dom.js";
import { send } from "./connection.js";

export class ReviewPanel {
  #review = null;
  #number = 0;
  #listed = "";

  /** `onChoose` is called with the mistake that the user has clicked. */
  constructor(onChoose) {
    this.onChoose = onChoose;
    $("#whose").onchange = () => this.#list();
    $("#review-again").onclick = () => send("review_again");
    $("#graph").onpointerdown = $("#graph").onpointermove = (event) => {
      if (!event.buttons || !this.#review) return;
      const { left, width } = $("#graph").getBoundingClientRect();
      send("seek", { number: Math.round(((event.clientX - left) / width) * this.#review.length) });
    };
  }

  show(review) {
    this.#review = review;
    $("#graph").innerHTML = review?.graph ?? ""; // This SVG holds only numbers, and no text from the record.
    $("#graph").classList.toggle("is-whole", Boolean(review?.has_graph));
    $("#progress").value = review?.share_done ?? 0;
    $("#progress").hidden = review?.share_done === 1;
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

  #list() {
    const colour = $("#whose :checked").value;
    const mistakes = (this.#review?.mistakes ?? []).filter((each) => !colour || each.colour === colour);
    const isDone = this.#review?.share_done === 1;
    const isFilteredOut = this.#review?.mistakes.length && !mistakes.length;
    const filterNote = isFilteredOut ? ` No move of ${capitalised(colour)}'s is listed.` : "";
    $("#review-note").textContent = isDone ? this.#review.note + filterNote : "Reviewing…";
    $("#whose").hidden = !this.#review?.mistakes.length;
    const listed = JSON.stringify(mistakes);
    if (listed !== this.#listed) $("#mistakes").replaceChildren(...mistakes.map((each) => this.#row(each)));
    this.#listed = listed;
  }

  #row(mistake) {
    const { number, colour, played, better } = mistake;
    const show = html(
      "button",
      { class: "plain", onclick: () => this.onChoose(mistake) },
      html("i", { class: `dot ${colour}`, title: colour }),
      html("span", {}, `${number}. ${played[0]} `, html("b", { class: "loss" }, `−${mistake.points_lost.toFixed(1)}`)),
      html("small", {}, "Better: ", html("b", {}, better[0]), ` ${better.slice(1).join(" ")}`),
    );
    return html("li", { class: colour }, show, html("button", { onclick: () => send("retry", { number }) }, "Try again"));
  }
}
