// The card that shows a result, or why there is none yet.

import { $, fill } from "../shared/dom.js";
import { shortcuts } from "../shared/shortcuts.js";
import { pagedView } from "./paged-view.js";
import { stillView } from "./still-view.js";
import { timedView } from "./timed-view.js";

const [card, holder, grid] = [$("#preview"), $("#view"), $("#grid")];
let view = {};
// The page or moment in view. It outlasts a result, so that the budget can be watched at work.
let place = {};

function viewFor({ modality, source, images }) {
  if (modality === "document" || source.pages > 1) return pagedView;
  const moves = images.length > 1 && images[0].time_s !== null;
  return modality !== "image" || moves ? timedView : stillView;
}

function replace(next, title, hasPictures) {
  place = view.place?.() ?? place;
  view.close?.();
  view = next;
  $("#preview-title").textContent = title;
  $("#grid-switch").hidden = !hasPictures;
  fill(holder, view.element);
  view.goTo?.(place);
}

export function showResult(context) {
  const { prepared } = context;
  replace(viewFor(prepared)(context), `What ${prepared.target} gets`, prepared.images.length > 0);
}

export const showInstead = (element) => replace({ element }, "What the model gets", false);

export const hasResult = () => Boolean($(".paged, .timed, .still", holder));

export function forgetPlace() {
  view.place = null;
  place = {};
}

export function jumpTo(citation) {
  place = citation;
  view.goTo?.(citation);
  ($("mark", holder) ?? card).scrollIntoView({ block: "nearest" });
}

grid.addEventListener("change", () => card.classList.toggle("no-grid", !grid.checked));
shortcuts({
  ArrowLeft: ["The page or moment before", () => view.step?.(-1)],
  ArrowRight: ["The next page or moment", () => view.step?.(1)],
  p: ["Play or pause", () => view.play?.()],
  g: ["Show or hide the tile grid", () => grid.click()],
});
