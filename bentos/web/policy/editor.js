// A plain text area over a copy of its text, which carries the line numbers, colours and faults.

import { fill, h } from "../shared/dom.js";

const TOKENS = /(^\s*\[.*\]\s*$)|("(?:[^"\\]|\\.)*"|'[^']*')|(#.*)|(\b(?:\d[\d._]*|true|false)\b)/g;
const KINDS = ["heading", "string", "comment", "number"];

function coloured(line) {
  const nodes = [];
  let done = 0;
  for (const match of line.matchAll(TOKENS)) {
    const kind = KINDS[match.slice(1).findIndex(Boolean)];
    nodes.push(line.slice(done, match.index), h("span", { class: `toml-${kind}` }, match[0]));
    done = match.index + match[0].length;
  }
  return [...nodes, line.slice(done)];
}

export function editor(element, onEdit) {
  const copy = h("div", { class: "copy", "aria-hidden": true });
  const area = h("textarea", {
    "aria-label": "The policy, as TOML",
    spellcheck: "false",
    autocapitalize: "none",
    autocomplete: "off",
    oninput() {
      draw([]);
      onEdit();
    },
  });
  let drawn = [];

  /** Only the lines that changed are drawn again, so that a long keyword list stays quick. */
  function draw(faults) {
    const rows = area.value.split("\n").map((text, at) => {
      const fault = faults.find(({ line }) => line === at + 1);
      const kept = drawn[at]?.text === text && !fault && !drawn[at].fault;
      return kept ? drawn[at] : { text, fault, element: row(text, fault) };
    });
    rows.forEach(({ element }, at) => {
      if (!drawn[at]) copy.append(element);
      else if (drawn[at].element !== element) drawn[at].element.replaceWith(element);
    });
    for (const { element } of drawn.slice(rows.length)) element.remove();
    drawn = rows;
    area.setAttribute(
      "aria-invalid",
      faults.some(({ severity }) => severity === "error"),
    );
  }

  const row = (text, fault) =>
    h(
      "div",
      { class: fault ? `line faulty ${toneOf(fault)}` : "line" },
      coloured(text),
      fault && h("span", { class: "remark" }, fault.message),
    );

  function goTo(line, column) {
    const before = area.value.split("\n").slice(0, line - 1);
    const at = before.reduce((sum, text) => sum + text.length + 1, 0) + (column ?? 1) - 1;
    area.focus({ preventScroll: true });
    area.setSelectionRange(at, at);
    drawn[line - 1]?.element.scrollIntoView({ block: "center" });
  }

  function setText(text) {
    area.value = text;
    draw([]);
  }

  fill(element, h("div", { class: "layers" }, copy, area));
  return { area, goTo, setText, showFaults: draw };
}

export const toneOf = ({ severity }) => (severity === "error" ? "bad" : "warn");
