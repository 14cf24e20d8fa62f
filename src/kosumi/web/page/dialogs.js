// The form for a new game.

import { on, send } from "./connection.js";
import { $, html, stored } from "./dom.js";

const form = $("#new-dialog form");
const SECONDS_LABELS = { increment: "Seconds added", period: "Seconds each" };
const CLOCK_NOTES = {
  absolute: "Whoever uses up their minutes loses.",
  increment: "Each move adds some seconds to its player's clock.",
  period: "After the minutes, each move gets one period. A slower move uses that period up.",
};
let isKomiTyped = false; // Since the handicap was last changed.
let isFromStudy = false;
let usualKomi = {}; // For each rule set, the komi of an even game and of a handicap game.

export function levelName(level) {
  return level === "full" ? "Full strength" : `${parseInt(level)} ${level.endsWith("d") ? "dan" : "kyu"}`;
}

/** Return the options of a list of opponents, with the weakest level first. */
export function levelOptions({ levels, classic }) {
  const methods = Object.entries(classic).map(([name, title]) => html("option", { value: name }, title));
  return [...levels.map((level) => html("option", { value: level }, levelName(level))), html("optgroup", { label: "Classic methods" }, ...methods)];
}

function showClockFields() {
  const clock = form.clock.value;
  const isUsed = { minutes: clock, seconds: SECONDS_LABELS[clock], periods: clock === "period" };
  for (const name in isUsed) form[name].disabled = form[name].parentElement.hidden = !isUsed[name];
  form.minutes.min = clock === "period" ? 0 : 0.05;
  $("#clock-fields").hidden = $("#clock-note").hidden = !clock;
  $("#seconds-label").textContent = SECONDS_LABELS[clock] ?? "";
  $("#clock-note").textContent = CLOCK_NOTES[clock] ?? "";
}

function setUsualKomi() {
  form.komi.value = usualKomi[form.rules.value]?.[form.handicap.value > 0 ? 1 : 0] ?? form.komi.value;
  isKomiTyped = false;
}

function fill(fields) {
  for (const [name, value] of Object.entries(fields)) {
    if (form[name]) form[name][form[name].type === "checkbox" ? "checked" : "value"] = value;
  }
}

/** Remember the game to suggest next: the `fields` of the form, and the `advice` in words. */
export function suggestGame(suggestion) {
  stored("suggestion", suggestion);
}

function takeSuggestion() {
  fill(stored("suggestion")?.fields ?? {});
  setUsualKomi();
  $("#suggestion button").hidden = true;
}

/** Open the form with the suggested game filled in. */
export function offerSuggestedGame() {
  offerGame();
  takeSuggestion();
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
  $("#suggestion span").textContent = stored("suggestion")?.advice ?? "";
  $("#suggestion").hidden = isFromStudy || !stored("suggestion");
  $("#suggestion button").hidden = false;
  $("#new-dialog").showModal();
}

function startGame() {
  const fields = { ...Object.fromEntries(new FormData(form)), is_teaching: form.is_teaching.checked };
  const { clock, minutes, seconds, ...settings } = fields;
  if (!isFromStudy) (stored("choices", fields), suggestGame(null));
  for (const name of ["size", "handicap", "komi", "periods"]) if (name in settings) settings[name] = Number(settings[name]);
  if (clock) settings.main = 60 * minutes;
  if (SECONDS_LABELS[clock]) settings[clock] = Number(seconds);
  send(isFromStudy ? "play_from_here" : "new_game", { settings });
}

export function setUpDialogs() {
  on("hello", (hello) => {
    usualKomi = hello.komi;
    if (form.level.length) return;
    form.level.append(...levelOptions(hello));
    form.level[0].text += ", for a first game";
    fill(stored("choices") ?? {});
    form.level.value = hello.level || form.level.value || hello.levels[0];
    showClockFields();
  });

  $("#new").onclick = () => offerGame();
  $("#help").onclick = () => $("#help-dialog").showModal();
  $("#suggestion button").onclick = takeSuggestion;
  form.onsubmit = ({ submitter }) => void (submitter.value && startGame());
  form.oninput = ({ target }) => {
    isKomiTyped ||= target === form.komi;
    if (target === form.handicap || (target === form.rules && !isKomiTyped)) setUsualKomi();
    showClockFields();
    if (target === form.clock) $("#clock-note").scrollIntoView({ block: "nearest" });
  };
  showClockFields();
}
