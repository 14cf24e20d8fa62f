// The opening book's moves for the position on the board.

import { $, html, percent, capitalised } from "./dom.js";
import { send } from "./connection.js";

const HEADINGS = { opening: "Played here", corner: "Played in this corner" };

/** Fill the table. `preview` is called with the sequence under the pointer, or with null when it leaves. */
export function showBook({ book, to_play }, preview) {
  const row = ({ line: [move, ...rest], played, wins, losses }) => {
    const handlers = move && {
      "data-move": move,
      onclick: () => send("play", { move }),
      onpointerenter: () => preview([move, ...rest]),
      onpointerleave: () => preview(null),
    };
    return html(
      "tr",
      { ...handlers, title: `${wins} won, ${losses} lost, ${played - wins - losses} drawn or with no result` },
      html("td", {}, `${move ?? "Elsewhere"} `, html("small", {}, rest.join(" "))),
      html("td", {}, played.toLocaleString("en")),
      html("td", {}, wins + losses ? percent(wins / (wins + losses)) : "–"),
    );
  };
  const tables = Object.entries(book ?? {})
    .filter(([, moves]) => moves.length)
    .map(([part, moves]) => {
      const heads = [HEADINGS[part], "Times", `${capitalised(to_play)} won`].map((word) => html("th", {}, word));
      return html("table", { id: `book-${part}` }, html("tr", {}, ...heads), ...moves.map(row));
    });
  $("#book").replaceChildren(...(tables.length ? tables : [html("p", { class: "quiet" }, "This position is not in the opening book.")]));
  $("#book").hidden = !book;
}
