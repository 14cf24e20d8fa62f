// The card of an exercise: trying a mistake again, or solving a problem. The server keeps the answer.

import { send } from "./connection.js";
import { $ } from "./dom.js";

$("#restart-exercise").onclick = () => send("restart_exercise");
$("#keep-exercise").onclick = () => send("end_exercise", { keeps_moves: true });
$("#end-exercise").onclick = () => send("end_exercise");

/** Fill the card. `hasNext` says whether another mistake or problem follows this one. */
export function showExercise(exercise, hasNext) {
  document.body.dataset.exercise = exercise?.kind ?? "";
  $("#exercise").hidden = !exercise;
  if (!exercise) return;
  const { kind, prompt, verdict, outcome, has_moves, has_answer } = exercise;
  $("#exercise").dataset.outcome = outcome;
  $("#prompt").textContent = prompt;
  $("#verdict").textContent = verdict;
  $("#restart-exercise").textContent = kind === "retry" ? "Try another" : "Start again";
  $("#restart-exercise").hidden = $("#keep-exercise").hidden = !has_moves;
  $("#show-answer").hidden = !has_answer;
  $("#next-exercise").hidden = !hasNext;
  $("#next-exercise").classList.toggle("primary", outcome === "right");
}
