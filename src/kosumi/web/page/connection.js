// The WebSocket to the server. When it is lost, the page reconnects by itself.

const RETRY_MS = 700;
const SILENCE_SECONDS = 6; // The server pings twice a second, so this much silence means a dead connection.
const STARTS_SESSION = /^(new_|upload|list|open)/;
const listeners = {};
let socket = null;
let state = "starting"; // Then "ready", "lost" or "refused".
let silentSeconds = 0;
let waiting = []; // Requests that the user made while the engine was starting.

/** Call `listener` with the value of `key`, for each message from the server that has that key. */
export function on(key, listener) {
  (listeners[key] ??= []).push(listener);
}

/** Call the listeners for `key`, as a message from the server would. */
export function emit(key, value) {
  for (const listener of listeners[key] ?? []) listener(value);
}

/** Send a request. It calls the server's method `do_<name>` with `fields` as the arguments. */
export function send(name, fields = {}) {
  const text = JSON.stringify({ do: name, ...fields });
  if (state === "ready") socket.send(text);
  else if (state === "starting" && STARTS_SESSION.test(name)) waiting.push(text);
  else emit("error", "The page is not connected to kosumi, so nothing was done.");
}

function receive({ data }) {
  silentSeconds = 0;
  for (const [key, value] of Object.entries(JSON.parse(data))) {
    state = { hello: "starting", ready: "ready", refusal: "refused" }[key] ?? state;
    emit(key, value);
    if (key === "ping") socket.send("");
    if (key === "ready") for (const text of waiting.splice(0)) socket.send(text);
  }
}

function reconnect() {
  socket.onmessage = socket.onclose = null;
  socket.close();
  if (state === "refused") return;
  state = "lost";
  emit("lost");
  setTimeout(connect, RETRY_MS);
}

export function connect() {
  socket = new WebSocket(`ws://${location.host}/link`);
  socket.onmessage = receive;
  socket.onclose = reconnect;
}

// Counting ticks, not reading a clock, ignores the time for which the page itself was suspended.
setInterval(() => state === "ready" && ++silentSeconds > SILENCE_SECONDS && reconnect(), 1000);
