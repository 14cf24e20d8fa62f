// Live analysis: the engine's moves on the board and in a table.

import { send } from "./connection.js";
import { $, capitalised, html, isDoubleClick, percent, signed, stored } from "./dom.js";

const GOOD = 1; // A move that loses fewer points than this is as good as the best.
const DOUBTFUL = 3; // A move that loses this many points or more is bad.

const grade = (loss) => (loss < GOOD ? "good" : loss < DOUBTFUL ? "doubtful" : "bad");
const kindOf = ({ lead }, rank, moves) => (rank ? grade(moves[0].lead - lead) : "best");

export class AnalysisPanel {
  /** `onHover` is called with the move of the row under the pointer, and `onChange` when the board must be drawn again. */
  constructor(board, onHover, onChange) {
    this.board = board;
    $("#show-analysis").onchange = ({ target }) => (stored("analysis", target.checked), send("show_analysis", { on: target.checked }));
    $("#ownership").checked = stored("ownership");
    $("#ownership").onchange = ({ target }) => (stored("ownership", target.checked), onChange());
    $("#candidates").onpointerleave = ({ pointerType }) => pointerType === "touch" || onHover(null);
    $("#candidates").onpointerover = ({ target }) => onHover(target.closest("[data-move]")?.dataset.move ?? null);
    // The rows are replaced too often for a click to be reliable. A tap only previews the variation.
    let isMouse = false;
    $("#candidates").onpointerdown = ({ pointerType }) => void (isMouse = pointerType === "mouse");
    $("#candidates").onmousedown = (event) => {
      const move = event.target.closest("[data-move]")?.dataset.move;
      if (move && isMouse && !isDoubleClick(event)) send("play", { move });
    };
  }

  /** Tell a study that has just opened if the user had turned the analysis off. */
  restore() {
    if (stored("analysis") === false) send("show_analysis", { on: false });
  }

  /** `reviewed` is the review's evaluation of the position, which serves until there is a live one. */
  show({ analysis, exercise, is_analysis_on, model, problem, to_play }, reviewed) {
    const cells = (tag, words) => words.map((word) => html(tag, {}, word));
    const rows = (analysis?.moves ?? []).map((each, rank, moves) => {
      const words = [each.move, percent(each.win_rate), signed(each.lead), each.visits.toLocaleString("en")];
      return html("tr", { "data-move": each.move, class: kindOf(each, rank, moves) }, ...cells("td", words));
    });
    const headings = [capitalised(to_play), problem ? "Success" : "Win rate", "Points", "Visits"];
    $("#candidates").replaceChildren(html("tr", {}, ...cells("th", headings)), ...rows);
    $("#candidates").hidden = !is_analysis_on;
    Object.assign($("#show-analysis"), { checked: is_analysis_on, disabled: Boolean(exercise) });
    $("#analyst").textContent = `${is_analysis_on ? "Analysing with" : "The model is"} ${model}`;
    const now = problem ? null : (analysis ?? reviewed);
    const lead = now && (Math.abs(now.lead) < 0.05 ? "Even" : `${now.lead > 0 ? "B" : "W"}+${Math.abs(now.lead).toFixed(1)}`);
    $("#evaluation").replaceChildren(...(now ? [html("span", { class: "win" }, `Black wins ${percent(now.win_rate)}`), html("b", {}, lead)] : []));
  }

  /** Return the discs of the engine's moves. */
  marks({ analysis }) {
    return (analysis?.moves ?? []).map((each, rank, moves) => {
      const [chance, lead] = [Math.round(100 * each.win_rate), signed(each.lead, Math.abs(each.lead) < 9.95 ? 1 : 0)];
      return { name: each.move, kind: kindOf(each, rank, moves), words: this.board.isCramped ? [Math.min(99, chance)] : [chance, lead] };
    });
  }

  ownership({ analysis }) {
    return analysis && $("#ownership").checked ? analysis.ownership : [];
  }
}
