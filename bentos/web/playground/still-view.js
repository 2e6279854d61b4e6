// A single picture, or the text that stands in for it.

import { h } from "../shared/dom.js";
import { empty } from "../shared/states.js";
import { pictureFigure } from "./picture.js";
import { passageBlock } from "./text.js";

export function stillView({ prepared, target }) {
  const parts = [
    ...prepared.images.map((part) => pictureFigure(part, target.image)),
    ...prepared.passages.map((passage) => passageBlock(passage)),
  ];
  const nothing = empty("Nothing is sent", `${target.name} can take nothing from this file.`);
  return { element: h("div", { class: "still stack" }, parts.length ? parts : nothing) };
}
