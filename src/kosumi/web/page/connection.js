// The WebSocket. It comes back by itself when the server does.

const RETRY_MS = 700;
const listeners = {};
let socket = null;
let isReady = false;
let isRefused = false;
let waiting = []; // What the user asked for while the engine was starting.

/** Call `listener` with that field of each message that has it. */
export function on(field, listener) {
  (listeners[field] ??= []).push(listener);
}

function tell(field, value) {
  for (const listener of listeners[field] ?? []) listener(value);
}

export function send(name, fields = {}) {
  const text = JSON.stringify({ do: name, ...fields });
  if (isReady) socket.send(text);
  else if (socket.readyState <= WebSocket.OPEN && /^(new_|upload|list|open)/.test(name)) waiting.push(text);
}

export function connect() {
  socket = new WebSocket(`ws://${location.host}/link`);
  socket.onmessage = ({ data }) => {
    for (const [field, value] of Object.entries(JSON.parse(data))) {
      isReady ||= field === "ready";
      isRefused ||= field === "refusal";
      tell(field, value);
      if (field === "ready") for (const text of waiting.splice(0)) socket.send(text);
    }
  };
  socket.onclose = () => {
    [isReady, waiting] = [false, []];
    if (isRefused) return;
    tell("lost");
    setTimeout(connect, RETRY_MS);
  };
}
