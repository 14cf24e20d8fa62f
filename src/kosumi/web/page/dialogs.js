// The dialogs for starting a game and for opening a record, and files that are dropped or pasted on the page.

import { emit, on, send } from "./connection.js";
import { $, html, stored } from "./dom.js";

const form = $("#new-dialog form");
const SECONDS_LABELS = { increment: "Seconds added per move", period: "Seconds per period (×3)" };
let largestUpload = Infinity;
let isKomiTyped = false;
let isFromStudy = false;
let usualKomi = {}; // For each rule set, the komi of an even game and of a handicap game.

function levelName(level, rank) {
  if (level === "full") return "Full strength";
  return `${parseInt(level)} ${level.endsWith("d") ? "dan" : "kyu"}${rank ? "" : ", for beginners"}`;
}

function showClockFields() {
  const clock = form.clock.value;
  form.minutes.parentElement.hidden = !clock;
  form.seconds.parentElement.hidden = !SECONDS_LABELS[clock];
  for (const field of [form.minutes, form.seconds]) field.disabled = field.parentElement.hidden;
  form.minutes.min = clock === "period" ? 0 : 0.05;
  $("#seconds-label").textContent = SECONDS_LABELS[clock] ?? "";
}

/** Open the form for a new game. Given the view of a study, the game keeps its position, komi and rules. */
export function offerGame(studied) {
  isFromStudy = Boolean(studied);
  form.querySelector("h2").textContent = isFromStudy ? "Play from here" : "New game";
  for (const field of [...form.size, form.handicap, form.komi, form.rules]) {
    field.disabled = isFromStudy;
    field.closest("[role=radiogroup], .fields > label").hidden = isFromStudy;
  }
  if (isFromStudy) form.colour.value = studied.to_play;
  $("#new-dialog").showModal();
}

function startGame() {
  const fields = Object.fromEntries(new FormData(form));
  const { clock, minutes, seconds, ...settings } = fields;
  if (!isFromStudy) stored("choices", fields);
  for (const name of ["size", "handicap", "komi"]) if (name in settings) settings[name] = Number(settings[name]);
  if (clock) settings.main = 60 * minutes;
  if (SECONDS_LABELS[clock]) settings[clock] = Number(seconds);
  send(isFromStudy ? "play_from_here" : "new_game", { settings });
}

function savedGameRow({ name, kind, PB, PW, SZ, DT, RE }) {
  const begun = name.match(/^\d{4}-\d\d-\d\d-\d{4}/)?.[0].replace(/-(\d\d)(\d\d)$/, " $1:$2");
  const status = kind === "game" && !RE ? "unfinished" : kind;
  const facts = [status, SZ && `${SZ}×${SZ}`, begun ?? DT, RE, name.endsWith("-copy") && "copy"].filter(Boolean);
  const words = [html("span", {}, PB || PW ? `${PB} – ${PW}` : name), html("small", {}, facts.join(" · "))];
  return html("li", {}, html("button", { class: "plain", onclick: () => send("open", { name }) }, ...words));
}

/** Attach the handlers. `onUpload` is called as soon as the user supplies a file. */
export function setUpDialogs(onUpload) {
  function open(file, name = file.name) {
    onUpload();
    $("#open-dialog").close();
    $("#new-dialog").close();
    if (file.size > largestUpload) return emit("error", `${name}: it is larger than the limit of ${largestUpload >> 20} MB`);
    const reader = new FileReader();
    reader.onerror = () => emit("error", `${name}: it cannot be read`);
    reader.onload = () => send("upload", { name, data: reader.result.split(",")[1] ?? "" });
    reader.readAsDataURL(new Blob([file]));
  }

  on("hello", ({ levels, level, classic, komi, largest_upload }) => {
    [usualKomi, largestUpload] = [komi, largest_upload];
    if (form.level.length) return;
    form.level.append(...levels.map((each, rank) => html("option", { value: each }, levelName(each, rank))));
    const methods = Object.entries(classic).map(([name, title]) => html("option", { value: name }, title));
    form.level.append(html("optgroup", { label: "Classic methods" }, ...methods));
    form.level.value = levels[1];
    for (const [name, value] of Object.entries(stored("choices") ?? {})) if (form[name]) form[name].value = value;
    form.level.value = level || form.level.value || levels[0];
    showClockFields();
  });
  on("saved_games", ({ folder, games, count }) => {
    $("#saved-games").replaceChildren(...games.map(savedGameRow));
    const more = count > games.length ? `These are the latest ${games.length} of ${count}. ` : "";
    $("#folder").textContent = `${more}Games and studies are kept as SGF files in ${folder}`;
  });

  $("#new").onclick = () => offerGame();
  $("#help").onclick = () => $("#help-dialog").showModal();
  $("#open").onclick = () => (send("list"), $("#open-dialog").showModal());
  form.onsubmit = ({ submitter }) => void (submitter.value && startGame());
  form.oninput = ({ target }) => {
    isKomiTyped ||= target === form.komi;
    if (!isKomiTyped && (target === form.handicap || target === form.rules)) {
      form.komi.value = usualKomi[form.rules.value][form.handicap.value > 0 ? 1 : 0];
    }
    showClockFields();
  };
  $("#empty").onclick = ({ target }) => void (target.value && send("new_study", { size: Number(target.value) }));
  $("#file").onchange = ({ target }) => (target.files[0] && open(target.files[0]), (target.value = ""));
  $("#pasted").oninput = ({ target }) => void ($("#open-pasted").hidden = !target.value.trim());
  $("#open-pasted").onclick = () => open(new Blob([$("#pasted").value]), "The pasted text");
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files[0]) open(event.dataTransfer.files[0]);
  });
  addEventListener("paste", (event) => {
    if (event.target.closest?.("textarea, input:not([type=file], [type=radio], [type=checkbox])")) return;
    event.preventDefault();
    const [file, text] = [event.clipboardData.files[0], event.clipboardData.getData("text")];
    if (file) open(file);
    else if (text) open(new Blob([text]), "The pasted text");
  });
}
