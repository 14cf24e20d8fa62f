// Messages that lie over the top of the board. They let clicks through, and so never block a control.

import { $ } from "./dom.js";

const NOTICE_MS = 8000;
let timer = 0;

function show(element, text) {
  element.textContent = text;
  element.hidden = !text;
  $("#messages").togglePopover(false);
  $("#messages").togglePopover(true); // This raises it above any dialog that has opened since.
}

/** Show a message for a few seconds, or until the next click. */
export function notify(text, isError = false) {
  show($("#notice"), text);
  $("#notice").classList.toggle("error", isError);
  clearTimeout(timer);
  timer = setTimeout(() => ($("#notice").hidden = true), NOTICE_MS);
}

/** Show a message until it is replaced. */
export function showBanner(text) {
  show($("#banner"), text);
}

addEventListener("pointerdown", () => ($("#notice").hidden = true));
