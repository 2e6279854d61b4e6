// What a draft would have done to past tasks.

import { OUTCOMES, shortId, taskLink, verdictBadge } from "../review/labels.js";
import { h } from "../shared/dom.js";
import { number, plural } from "../shared/format.js";

const arrow = ({ before, after }) =>
  h("span", { class: "row move" }, verdictBadge(before), "→", verdictBadge(after));

const change = (one) =>
  h(
    "div",
    { class: "change" },
    h(
      "span",
      { class: "clipped" },
      taskLink("review", one.task_id, h("bdi", {}, one.about || shortId(one.task_id))),
    ),
    arrow(one),
    h(
      "span",
      { class: "muted small" },
      one.rule,
      one.reviewed && ` · ${OUTCOMES[one.reviewed].toLowerCase()} by a reviewer`,
    ),
  );

export function replayReport({ replayed, changed, moves, changes, not_replayed: skipped }) {
  const caveat =
    skipped.length > 0 &&
    h(
      "p",
      { class: "notice warn" },
      `A replay runs no detector, so it does not show your changes to ${new Intl.ListFormat("en").format(skipped.map((name) => `[${name}]`))}.`,
    );
  if (!replayed)
    return [h("p", { class: "muted" }, "There are no past tasks to replay yet."), caveat];
  return [
    h(
      "p",
      {},
      h("span", { class: "figure" }, number(changed)),
      ` of ${plural(replayed, "verdict")} would change from the policy in force`,
    ),
    moves.map((move) =>
      h(
        "div",
        { class: "row between" },
        arrow(move),
        h("span", { class: "numeric" }, number(move.tasks)),
      ),
    ),
    caveat,
    changes.length > 0 && h("div", { class: "changes scrolls" }, changes.map(change)),
  ];
}
