// The words and colours of verdicts, which the policy and status pages use too.

import { address } from "../shared/address.js";
import { h } from "../shared/dom.js";
import { ago } from "../shared/format.js";
import { badge } from "../shared/states.js";

export const VERDICTS = ["allow", "review", "block"];
export const TONES = { allow: "good", review: "warn", block: "bad" };
export const OUTCOMES = { allow: "Allowed", review: "Held", block: "Blocked" };

export const verdictBadge = (verdict) => badge(OUTCOMES[verdict], TONES[verdict]);

export const taskPath = (taskId, rest = "") => `/v1/tasks/${encodeURIComponent(taskId)}${rest}`;

/** A link to a task on the page `review` or `status`. */
export const taskLink = (page, taskId, label) =>
  h("a", { href: address(`${page}?task=${encodeURIComponent(taskId)}`) }, label);

export const shortId = (taskId) => `…${taskId.slice(-8)}`;

export const when = (iso) =>
  h("time", { datetime: iso, title: new Date(iso).toLocaleString() }, ago(Date.parse(iso) / 1000));

export const meter = (share, tone) =>
  h("div", { class: `meter ${tone}`, style: { "--share": share } });

export const table = (headings, rows, label) =>
  h(
    "div",
    { class: "scrolls", tabindex: 0, role: "region", "aria-label": label },
    h(
      "table",
      { class: "table" },
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headings.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h("tbody", {}, rows),
    ),
  );

/** Keeps `?task=` in the address, so that a reload or a copied link shows the same task. */
export function rememberTask(taskId) {
  const url = new URL(location);
  if (taskId) url.searchParams.set("task", taskId);
  else url.searchParams.delete("task");
  history.replaceState(null, "", url);
}

export const taskInAddress = () => new URLSearchParams(location.search).get("task");
