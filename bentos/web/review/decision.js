// The form that makes a decision: a verdict, and for a block its category and place.

import { $, fill, h } from "../shared/dom.js";
import { clock } from "../shared/format.js";
import { button } from "../shared/states.js";
import { bankChoice } from "./banking.js";
import { OUTCOMES, TONES, when } from "./labels.js";
import { unbankControl } from "./matches.js";

const CATEGORY_PATTERN = "[a-z0-9][a-z0-9_\\/\\-]{0,63}";

export const placeOf = ({ span, page }) =>
  span ? `${clock(span.start_s, 1)}–${clock(span.end_s, 1)}` : page ? `page ${page}` : "";

const keyed = (label, key, onclick, kind) =>
  h(
    "button",
    { type: "button", class: `button ${kind}`, "aria-keyshortcuts": key, onclick },
    label,
    h("kbd", { "aria-hidden": true }, key),
  );

const replacing = ({ verdict, reviewer }) =>
  h(
    "p",
    { class: "small replaces" },
    `${OUTCOMES[verdict]} by `,
    h("bdi", {}, reviewer),
    ". Yours replaces that.",
  );

const standingNotice = (review, onReverse) =>
  h(
    "div",
    { class: `notice stack tight ${TONES[review.verdict]}` },
    h("strong", {}, OUTCOMES[review.verdict], review.category && ` as ${review.category}`),
    h(
      "p",
      {},
      "By ",
      h("bdi", {}, review.reviewer),
      ", ",
      when(review.decided_at),
      ". ",
      placeOf(review),
    ),
    review.note && h("p", { class: "verbatim" }, review.note),
    review.notes.map((note) => h("p", { class: "muted" }, note)),
    h(
      "div",
      { class: "row" },
      button("Reverse", onReverse, "small"),
      review.hashes > 0 && unbankControl(review),
    ),
  );

export function decisionPanel({ task, file }, { signal, onDecide, onReverse, mark, onSpan }) {
  const isTimed = file && file.view !== "pages";
  const isPaged = file?.view === "pages" && (file.pages > 1 || file.modality === "document");
  const category = h("input", {
    list: "categories",
    pattern: CATEGORY_PATTERN,
    title: "Lower-case letters, digits, - _ and /",
    placeholder: "Pick or add",
    autocapitalize: "none",
    value: Object.keys(task.result?.categories ?? {})[0],
    oninput: categoryChanged,
  });
  const newCategory = h("p", { class: "small new-category", role: "status", hidden: true });
  const note = h("input", { maxlength: 2000, placeholder: "Optional" });
  const block = () => ({ category: (category.validity.valid && category.value) || null, ...place });
  const bank = file && file.view !== "audio" ? bankChoice(task.task_id, block, signal) : null;
  const placed = h("span", { class: "row muted numeric place", role: "status" });
  const lost = h("p", { class: "notice warn", role: "alert", hidden: true });
  const verdicts = [
    keyed("Allow", "a", () => decide("allow"), "good"),
    keyed("Block", "b", () => decide("block"), "bad"),
  ];
  let place = {};

  function setPlace(value) {
    place = value;
    const clear = button("Clear", () => setPlace({}), "quiet small");
    fill(placed, placeOf(place) ? [placeOf(place), clear] : "Not marked");
    onSpan(place.span);
    bank?.refresh();
  }

  function categoryChanged() {
    const name = block().category;
    newCategory.hidden = !name || [...$("#categories").options].some(({ value }) => value === name);
    newCategory.textContent = `No category is named “${name}” yet. Check the spelling: a block makes it one.`;
    bank?.refresh();
  }

  /** A start alone runs to the end of the file, and an end alone from its start. */
  function setMark(which, value) {
    if (which === "page") return isPaged && setPlace({ page: value });
    const at = Math.round(1000 * value) / 1000;
    const { start_s = 0, end_s = file.duration_s } = place.span ?? {};
    const span =
      which === "start"
        ? { start_s: at, end_s: end_s >= at ? end_s : Math.max(at, file.duration_s) }
        : { start_s: start_s <= at ? start_s : 0, end_s: at };
    setPlace({ span });
  }

  function decide(verdict) {
    if (!lost.hidden || (verdict === "block" && !category.reportValidity())) return;
    const blocked = verdict === "block" && { ...block(), bank: bank?.chosen() };
    onDecide({ verdict, note: note.value, replaces: task.review?.review_id ?? null, ...blocked });
  }

  function lock(refusal) {
    fill(lost, refusal.message).hidden = false;
    for (const one of verdicts) one.disabled = true;
  }

  const marks = isTimed
    ? [
        keyed("From here", "i", () => mark("start"), "small"),
        keyed("To here", "o", () => mark("end"), "small"),
      ]
    : isPaged && keyed("This page", "i", () => mark("page"), "small");
  // Enter leaves a field, so that the next key decides.
  const onkeydown = ({ key, target }) =>
    key === "Enter" && target.matches("input") && target.blur();
  const element = h(
    "section",
    { class: "card stack decision", onkeydown },
    h("h2", {}, "Decision"),
    task.review && standingNotice(task.review, onReverse),
    h(
      "div",
      { class: "pair" },
      h("label", { class: "field" }, "Category", category),
      h("label", { class: "field" }, "Note", note),
    ),
    newCategory,
    marks &&
      h(
        "div",
        { class: "field" },
        h("div", { class: "row between" }, "Where it violates", placed),
        h("div", { class: "row" }, marks),
      ),
    bank?.element,
    // On a phone this bar is all that is in sight, so what bears on a tap is in it.
    h("div", { class: "pair verdicts" }, lost, task.review && replacing(task.review), verdicts),
  );
  fill(placed, "Not marked");
  bank?.refresh();
  return {
    element,
    decide,
    lock,
    isLocked: () => !lost.hidden,
    setMark,
    clear: () => setPlace({}),
    chooseCategory: () => category.select(),
  };
}
