// What this tab has open and its place in it. Both are kept across a reload.

import { stored } from "./dom.js";

/** It has the file's `name`, `is_continuing`, and whatever the open panel has remembered. */
export let place = stored("place", undefined, "sessionStorage") ?? {};

export function rememberPlace(changes) {
  stored("place", Object.assign(place, changes), "sessionStorage");
}

/** Forget the place, because another file has been opened. */
export function forgetPlace(name) {
  place = { name };
}
