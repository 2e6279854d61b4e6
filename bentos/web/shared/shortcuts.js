// Single-key commands, and the dialog that lists them.

import { $, fill, h } from "./dom.js";

const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const TYPING = "textarea, input:not([type=range], [type=checkbox], [type=radio])";
const PRESSED = "a, button, input, select, summary, audio, video";
const commands = new Map();
const dialog = $("#shell-help-dialog");

/** `shortcuts({a: ["Allow", allow]})`, by `KeyboardEvent.key`. */
export function shortcuts(more) {
  for (const [key, command] of Object.entries(more)) commands.set(key, command);
}

export function showShortcuts() {
  const rows = [...commands].map(([key, [meaning]]) => [
    h("dt", {}, h("kbd", {}, NAMES[key] ?? key)),
    h("dd", {}, meaning),
  ]);
  fill($("dl", dialog), rows);
  dialog.showModal();
}

// In a select, a letter alone is a command, and a quick run of them spells an option's name.
const SPELLING_MS = 500;
let lastInSelect = -Infinity;

function isSpelling({ key, target, timeStamp }) {
  if (key.length > 1 || !target.matches("select")) return false;
  const sinceLast = timeStamp - lastInSelect;
  lastInSelect = timeStamp;
  return sinceLast < SPELLING_MS;
}

function belongsToControl({ key, target }) {
  if (target.matches(TYPING)) return true;
  if (key.startsWith("Arrow")) return target.matches("input, select, audio, video");
  return [" ", "Enter"].includes(key) && target.matches(PRESSED);
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if ($("dialog[open]")) return;
  if (event.key === "Escape" && event.target.matches(`select, ${TYPING}`))
    return event.target.blur();
  if (isSpelling(event) || !commands.has(event.key) || belongsToControl(event)) return;
  event.preventDefault();
  commands.get(event.key)[1](event);
});

$("button", dialog).addEventListener("click", () => dialog.close());
