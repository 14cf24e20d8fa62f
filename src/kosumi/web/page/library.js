// The "Open" dialog: the library of saved games and studies, and records that are chosen, dropped or pasted.

import { emit, on, send } from "./connection.js";
import { levelOptions } from "./dialogs.js";
import { $, html, svg } from "./dom.js";

const PAGE = 30; // So many entries are listed at first, and so many more on request.
const filters = $("#filters");
let count = PAGE;
let largestUpload = Infinity;

function list() {
  send("list", { ...Object.fromEntries(new FormData(filters)), count });
}

/** Draw a game's last position, by which its player knows it sooner than by any name. */
function thumbnail(points) {
  const size = Math.sqrt(points.length) || 1;
  const stones = (symbol, colour) => {
    const dots = [...points].map((each, at) => (each === symbol ? `M${at % size} ${Math.floor(at / size)}h0` : ""));
    return svg("path", { d: dots.join(""), stroke: colour });
  };
  return svg("svg", { viewBox: `-1 -1 ${size + 1} ${size + 1}`, "aria-hidden": true }, stones("X", "#161618"), stones("O", "#fdfdfb"));
}

/** Say when an entry was begun. Seconds are shown only if another was begun in the same minute. */
function timeText({ time }, entries) {
  const [date, today] = [new Date(time), new Date()];
  const hasTwin = entries.filter((each) => each.time.slice(0, 16) === time.slice(0, 16)).length > 1;
  const day = date.toDateString() === today.toDateString() ? "Today" : date.toLocaleDateString("en-GB", { dateStyle: "medium" });
  return `${day} ${time.slice(11, hasTwin ? 19 : 16)}`;
}

function open(name) {
  send("open", { name });
  $("#open-dialog").close();
}

function remove({ name, title }) {
  $("#deletion span").textContent = `Deleted “${title}”.`;
  $("#deletion").hidden = true; // Until the server has done it.
  send("delete", { name });
  list();
}

function restore(name) {
  $("#deletion").hidden = true;
  send("restore", { name });
  list();
}

function row(entry, { entries, are_deleted }) {
  const { name, title, result, facts, points, review } = entry;
  const words = html("span", {}, html("b", {}, title), html("small", {}, [timeText(entry, entries), ...facts].join(" · ")));
  const main = html("button", { class: "plain entry", onclick: () => open(name) }, thumbnail(points), words);
  main.disabled = are_deleted;
  const actions = are_deleted
    ? [html("button", { onclick: () => restore(name) }, "Restore")]
    : [
        review && html("button", { class: "review", onclick: () => open(review) }, "Review"),
        html("button", { class: "delete", "aria-label": `Delete ${title}`, title: "Delete", onclick: () => remove(entry) }, "✕"),
      ];
  return html("li", { class: result }, main, ...actions.filter(Boolean));
}

function show(library) {
  const isFiltered = [...new FormData(filters).values()].some(Boolean);
  $("#saved-games").replaceChildren(...library.entries.map((entry) => row(entry, library)));
  $("#no-games").textContent = isFiltered ? "No game fits this search." : "The games that you play and the records that you open will be listed here.";
  $("#no-games").hidden = library.entries.length > 0;
  $("#more-games").hidden = !library.has_more;
  $("#folder").textContent = `They are kept as SGF files in ${library.folder}`;
}

/** Attach the handlers. `onUpload` is called as soon as the user supplies a file. */
export function setUpLibrary(onUpload) {
  function upload(file, name = file.name) {
    onUpload();
    $("#open-dialog").close();
    $("#new-dialog").close();
    if (file.size > largestUpload) return emit("error", `${name}: it is larger than the limit of ${largestUpload >> 20} MB`);
    const reader = new FileReader();
    reader.onerror = () => emit("error", `${name}: it cannot be read`);
    reader.onload = () => send("upload", { name, data: reader.result.split(",")[1] ?? "" });
    reader.readAsDataURL(new Blob([file]));
  }

  on("hello", (hello) => {
    largestUpload = hello.largest_upload;
    if (filters.level.length === 1) filters.level.append(...levelOptions(hello));
  });
  on("library", show);
  on("deleted", (name) => {
    $("#deletion").hidden = false;
    $("#undelete").onclick = () => restore(name);
  });

  $("#open").onclick = () => {
    [count, $("#deletion").hidden] = [PAGE, true];
    filters.reset();
    list();
    $("#open-dialog").showModal();
  };
  filters.oninput = () => ((count = PAGE), list());
  filters.onsubmit = (event) => event.preventDefault();
  $("#more-games").onclick = () => ((count += PAGE), list());
  $("#empty").onsubmit = ({ submitter }) => void send("new_study", { size: Number(submitter.value) });
  $("#file").onchange = ({ target }) => (target.files[0] && upload(target.files[0]), (target.value = ""));
  $("#pasted").oninput = ({ target }) => void ($("#open-pasted").hidden = !target.value.trim());
  $("#open-pasted").onclick = () => upload(new Blob([$("#pasted").value]), "The pasted text");
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files[0]) upload(event.dataTransfer.files[0]);
  });
  addEventListener("paste", (event) => {
    if (event.target.closest?.("textarea, input:not([type=file], [type=radio], [type=checkbox])")) return;
    event.preventDefault();
    const [file, text] = [event.clipboardData.files[0], event.clipboardData.getData("text")];
    if (file) upload(file);
    else if (text) upload(new Blob([text]), "The pasted text");
  });
}
