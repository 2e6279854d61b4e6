import { h } from "../shared/dom.js";

/** A text as nodes, with the evidence's quotes marked wherever they occur in it. */
export function withQuotesMarked(text, evidence) {
  const quotes = new Set(evidence.map(({ quote }) => quote?.trim()).filter(Boolean));
  const ranges = [];
  for (const quote of quotes) {
    for (let at = text.indexOf(quote); at >= 0; at = text.indexOf(quote, at + quote.length)) {
      ranges.push([at, at + quote.length]);
    }
  }
  const nodes = [];
  let done = 0;
  for (const [start, end] of ranges.sort((a, b) => a[0] - b[0] || b[1] - a[1]).slice(0, 1000)) {
    if (end <= done) continue;
    nodes.push(text.slice(done, Math.max(done, start)));
    nodes.push(h("mark", {}, text.slice(Math.max(done, start), end)));
    done = end;
  }
  return [...nodes, text.slice(done)];
}
