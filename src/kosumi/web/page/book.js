// What the opening book knows of the position.

import { $, html, percent, title } from "./dom.js";
import { send } from "./link.js";

const HEADINGS = { opening: "Played here", corner: "Played in this corner" };

/** `preview` is given the line that the pointer is on, or null. */
export function showBook({ book, to_play }, preview) {
  const row = ({ line: [move, ...rest], played, wins, losses }) => {
    const pointing = move && {
      "data-move": move,
      onclick: () => send("play", { move }),
      onpointerenter: () => preview([move, ...rest]),
      onpointerleave: () => preview(null),
    };
    return html(
      "tr",
      { ...pointing, title: `${wins} won, ${losses} lost, ${played - wins - losses} drawn or with no result` },
      html("td", {}, `${move ?? "Elsewhere"} `, html("small", {}, rest.join(" "))),
      html("td", {}, played.toLocaleString("en")),
      html("td", {}, wins + losses ? percent(wins / (wins + losses)) : "–"),
    );
  };
  const tables = Object.entries(book ?? {})
    .filter(([, moves]) => moves.length)
    .map(([part, moves]) => {
      const heads = [HEADINGS[part], "Times", `${title(to_play)} won`].map((word) => html("th", {}, word));
      return html("table", { id: `book-${part}` }, html("tr", {}, ...heads), ...moves.map(row));
    });
  $("#book").replaceChildren(...(tables.length ? tables : [html("p", { class: "quiet" }, "The book does not know this position.")]));
  $("#book").hidden = !book;
}
