// Helpers for building elements and formatting text. A string given as a child is always text, never markup.

export const $ = (selector) => document.querySelector(selector);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (points, decimals = 1) => (points <= -0.05 ? "−" : "+") + Math.abs(points).toFixed(decimals);
export const other = (colour) => (colour === "black" ? "white" : "black");

/** Return whether this is the second click of a pair. Three or four fast clicks act twice. */
export const isDoubleClick = ({ detail }) => detail > 0 && detail % 2 === 0;

/** Return a value that the browser keeps for this page. If `value` is given, store it first. */
export function stored(key, value, storage = "localStorage") {
  try {
    if (value !== undefined) window[storage].setItem(key, JSON.stringify(value));
    return JSON.parse(window[storage].getItem(key));
  } catch {
    return null; // The user has turned storage off.
  }
}
