// What a page shows in place of content: nothing yet, waiting, or a failure.

import { $, h } from "./dom.js";
import { words } from "./format.js";

const TOAST_MS = 4000;

/** The server's messages put names between backticks. */
export const withCode = (text = "") =>
  text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? h("code", {}, piece) : piece));

export const empty = (title, hint, ...actions) =>
  h(
    "div",
    { class: "empty" },
    h("h2", {}, title),
    hint && h("p", { class: "muted" }, hint),
    actions.length > 0 && h("div", { class: "row" }, actions),
  );

export const loading = (label = "Loading…") =>
  h("div", { class: "loading", role: "status" }, h("span", { class: "spinner" }), label);

/** A Refusal or any other error, with its cause, its remedy and any buttons. */
export const failure = (error, ...actions) =>
  h(
    "div",
    { class: "notice bad stack tight", role: "alert" },
    h("strong", {}, typeof error.code === "string" ? words(error.code) : "Something went wrong"),
    h("p", {}, withCode(error.message), " ", withCode(error.remedy)),
    actions.some(Boolean) && h("div", { class: "row" }, actions),
  );

export const button = (label, onclick, kind = "") =>
  h("button", { type: "button", class: `button ${kind}`, onclick }, label);

/** `tone` is good, warn, bad, info or nothing. */
export const badge = (label, tone = "") => h("span", { class: `badge ${tone}` }, label);

export function toast(...content) {
  const note = h("div", { class: "toast" }, content);
  $("#shell-toasts").append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}
