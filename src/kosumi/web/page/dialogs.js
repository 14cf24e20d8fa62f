// Starting a game, and opening a record.

import { $, html, remembered } from "./dom.js";
import { on, send } from "./link.js";

const form = $("#new-dialog form");
const SECONDS_MEANINGS = { increment: "Seconds added a move", period: "Three periods of (s)" };
let largestUpload = Infinity;
let isKomiTyped = false;
let goesOn = false;
let upload = null; // The last, so that another of its games can be asked for.

function levelName(level, rank) {
  if (level === "full") return "Full strength";
  return `${parseInt(level)} ${level.endsWith("d") ? "dan" : "kyu"}${rank ? "" : ", for beginners"}`;
}

function fitForm() {
  const clock = form.clock.value;
  form.minutes.parentElement.hidden = !clock;
  form.seconds.parentElement.hidden = !SECONDS_MEANINGS[clock];
  for (const field of [form.minutes, form.seconds]) field.disabled = field.parentElement.hidden;
  form.minutes.min = clock === "period" ? 0 : 0.05;
  $("#seconds-meaning").textContent = SECONDS_MEANINGS[clock] ?? "";
}

// A game that goes on from a study takes its terms from there.
export function offerGame(studied) {
  goesOn = Boolean(studied);
  form.querySelector("h2").textContent = goesOn ? "Play from here" : "New game";
  for (const field of [...form.size, form.handicap, form.komi, form.rules]) {
    field.disabled = goesOn;
    field.closest("[role=radiogroup], .fields > label").hidden = goesOn;
  }
  if (goesOn) form.colour.value = studied.to_play;
  $("#new-dialog").showModal();
}

function startGame() {
  const fields = Object.fromEntries(new FormData(form));
  const { clock, minutes, seconds, ...choices } = fields;
  if (!goesOn) remembered("choices", fields);
  if (clock) choices.main = 60 * minutes;
  if (SECONDS_MEANINGS[clock]) choices[clock] = seconds;
  send(goesOn ? "play_on" : "new_game", { choices });
}

function shelfRow({ name, kind, PB, PW, SZ, DT, RE }) {
  const begun = name.match(/^\d{4}-\d\d-\d\d-\d{4}/)?.[0].replace(/-(\d\d)(\d\d)$/, " $1:$2");
  const facts = [kind === "game" && !RE ? "unfinished" : kind, SZ && `${SZ}×${SZ}`, begun ?? DT, RE].filter(Boolean);
  const words = [html("span", {}, PB || PW ? `${PB} – ${PW}` : name), html("small", {}, facts.join(" · "))];
  return html("li", {}, html("button", { class: "plain", onclick: () => send("open", { name }) }, ...words));
}

export function setUpDialogs(notify, onUpload) {
  function open(file, name = file.name) {
    onUpload();
    $("#open-dialog").close();
    $("#new-dialog").close();
    if (file.size > largestUpload) return notify(`${name}: larger than the limit of ${largestUpload >> 20} MB`);
    const reader = new FileReader();
    reader.onerror = () => notify(`${name}: cannot be read`);
    reader.onload = () => send("upload", (upload = { name, data: reader.result.split(",")[1] ?? "" }));
    reader.readAsDataURL(new Blob([file]));
  }

  on("hello", ({ levels, level, classic, largest_upload }) => {
    largestUpload = largest_upload;
    if (form.level.length) return;
    form.level.append(...levels.map((each, rank) => html("option", { value: each }, levelName(each, rank))));
    const methods = Object.entries(classic).map(([name, title]) => html("option", { value: name }, title));
    form.level.append(html("optgroup", { label: "Classic methods" }, ...methods));
    form.level.value = levels[1];
    for (const [name, value] of Object.entries(remembered("choices") ?? {})) if (form[name]) form[name].value = value;
    form.level.value = level || form.level.value || levels[0];
    fitForm();
  });
  on("shelf", ({ folder, games, count }) => {
    $("#shelf").replaceChildren(...games.map(shelfRow));
    const more = count > games.length ? `These are the latest ${games.length} of ${count}. ` : "";
    $("#folder").textContent = `${more}Games and studies are kept as SGF in ${folder}`;
  });
  on("entered", () => ($("#collection").hidden = true));
  on("collection", ({ number, has_more }) => {
    $("#collection").hidden = number === 1 && !has_more;
    $("#collection output").textContent = `Game ${number}`;
    $("#earlier-game").disabled = number === 1;
    $("#later-game").disabled = !has_more;
    $("#earlier-game").onclick = () => send("upload", { ...upload, number: number - 1 });
    $("#later-game").onclick = () => send("upload", { ...upload, number: number + 1 });
  });

  $("#new").onclick = () => offerGame();
  $("#help").onclick = () => $("#help-dialog").showModal();
  $("#open").onclick = () => (send("list"), $("#open-dialog").showModal());
  form.onsubmit = ({ submitter }) => void (submitter.value && startGame());
  form.oninput = ({ target }) => {
    isKomiTyped ||= target === form.komi;
    if (!isKomiTyped && (target === form.handicap || target === form.rules)) {
      form.komi.value = form.handicap.value > 0 ? 0.5 : { japanese: 6.5, "new-zealand": 7 }[form.rules.value] ?? 7.5;
    }
    fitForm();
  };
  $("#empty").onclick = ({ target }) => void (target.value && send("new_study", { size: Number(target.value) }));
  $("#file").onchange = ({ target }) => (target.files[0] && open(target.files[0]), (target.value = ""));
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (event.dataTransfer.files[0]) open(event.dataTransfer.files[0]);
  });
  addEventListener("paste", (event) => {
    if (event.target.type === "number") return;
    event.preventDefault();
    const [file, text] = [event.clipboardData.files[0], event.clipboardData.getData("text")];
    if (file) open(file);
    else if (text) open(new Blob([text]), "The pasted text");
  });
}
