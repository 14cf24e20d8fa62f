// The page: the board, the players, and whichever room the server has put this tab in.

import { Board } from "./board.js";
import { offerGame, setUpDialogs } from "./dialogs.js";
import { $, html, remembered } from "./dom.js";
import { GameRoom } from "./game.js";
import { connect, on, send } from "./link.js";
import { StudyRoom } from "./study.js";

const NOTICE_MS = 8000;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const board = new Board($("#board"));
const rooms = { game: new GameRoom(board), study: new StudyRoom(board) };
let room = null;
let noticeTimer = 0;
let isFirstVisit = true;
let unfinished = ""; // The name of the game that this tab has left for a study.

function notify(words) {
  $("#notice").textContent = words;
  $("#notice").hidden = !words;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").hidden = true), NOTICE_MS);
}

function announce(words) {
  $("#banner").textContent = words;
  $("#banner").hidden = !words;
}

function showClocks(faces) {
  for (const colour of ["black", "white"]) $(`.player.${colour} time`).textContent = faces?.[colour] ?? "";
}

function show(view) {
  room = view && rooms[view.room];
  $("#welcome").hidden = Boolean(view);
  $("#players").hidden = $("#save").disabled = !view;
  for (const name in rooms) $(`#${name}`).hidden = view?.room !== name;
  $("#stage").classList.toggle("looks-inside", Boolean(view?.looks_inside));
  $("#insight").hidden = !view?.looks_inside;
  if (!view) return;
  for (const colour of ["black", "white"]) {
    $(`.player.${colour}`).classList.toggle("to-play", view.to_play === colour && !view.is_over);
    $(`.player.${colour} b`).textContent = $(`.player.${colour} b`).title = view.players[colour];
    $(`.player.${colour} small`).textContent = `${view.captures[colour]} captured`;
  }
  const terms = [`${view.rules} rules`, `komi ${view.komi}`, view.handicap && `${view.handicap} stones`];
  $("#facts").textContent = [...(view.facts ?? []), ...terms, ...(view.guesses ?? [])].filter(Boolean).join(" · ");
  if (view.room === "game") unfinished = view.is_over ? "" : location.hash.slice(1);
  else sessionStorage.setItem("study", JSON.stringify({ place: location.hash, number: view.fork }));
  $("#resume").hidden = !unfinished;
  showClocks(view.clocks);
  room.show(view);
}

function welcome() {
  if (isFirstVisit && !$("dialog[open]")) offerGame();
  isFirstVisit = false;
}

function press(event) {
  if (!room || $("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("#terms")) return;
  if (event.target.type === "radio" && ARROWS[event.key] && event.target.matches(":focus-visible")) return;
  const action = room.keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (ARROWS[event.key] && (event.shiftKey || !action)) board.steer(...ARROWS[event.key]);
  else if (event.target === board.element && ["Enter", " "].includes(event.key)) board.pickAimed();
  else if (!action) return;
  else if (!event.repeat || event.key.length > 1) action(); // A held letter acts once.
  event.preventDefault();
}

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

on("hello", ({ is_ready }) => {
  announce(is_ready ? "" : "Preparing the engine. The first time, this can take a minute.");
});
on("ready", () => (announce(""), send("open", { name: decodeURIComponent(location.hash.slice(1)) })));
on("lost", () => announce("kosumi has stopped. Run “kosumi play” again, and this page goes on where it was."));
on("refusal", announce);
on("notice", notify);
on("clocks", showClocks);
on("entered", (name) => {
  isFirstVisit = false;
  notify("");
  history.replaceState(null, "", `#${name}`);
  const { place, number } = JSON.parse(sessionStorage.getItem("study")) ?? {};
  if (place === location.hash && number) send("seek", { number });
});
on("view", (view) => (show(view), view || welcome()));
on("download", ({ name, text }) => {
  const address = URL.createObjectURL(new Blob([text], { type: "application/x-go-sgf" }));
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60000);
});

board.onPick = (point, withShift) => room?.pick(point, withShift);
board.onHover = (point) => room?.hover(point);
board.listen();
board.draw({ size: 9, points: ".".repeat(81) });
$("#save").onclick = () => send("download");
$("#resume").onclick = () => send("open", { name: unfinished });
$("#notice").onclick = () => notify("");
$("#theme").onclick = () => {
  const isDark = getComputedStyle(document.documentElement).colorScheme === "dark";
  setTheme(isDark ? "light" : "dark");
  remembered("theme", document.documentElement.dataset.theme);
};
addEventListener("keydown", press);
addEventListener("hashchange", () => send("open", { name: decodeURIComponent(location.hash.slice(1)) }));
setTheme(remembered("theme"));
setUpDialogs(notify, () => (isFirstVisit = false));
connect();
