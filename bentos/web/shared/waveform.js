import { svg } from "./dom.js";

const QUIETEST_PEAK = 0.02;

/** Loudness over time, from evenly spaced peaks of 0 to 1. It stretches to fill its parent. */
export function waveform(peaks, loudest = peaks.reduce((a, b) => Math.max(a, b), 0)) {
  const half = (peak) => Math.max(0.6, (46 * peak) / Math.max(loudest, QUIETEST_PEAK)).toFixed(1);
  const top = Array.from(peaks, (peak, x) => `V-${half(peak)}H${x + 1}`);
  const bottom = Array.from(peaks, (peak, x) => `V${half(peak)}H${x}`).reverse();
  return svg(
    "svg",
    {
      class: "waveform",
      viewBox: `0 -50 ${peaks.length} 100`,
      preserveAspectRatio: "none",
      "aria-hidden": true,
    },
    svg("path", { d: `M0 0${top.join("")}${bottom.join("")}Z` }),
  );
}

/** The loudest sample of each of `count` equal stretches. */
export function peaksOf(samples, count) {
  const peaks = new Float32Array(count);
  for (let at = 0; at < samples.length; at++) {
    const bin = Math.floor((at * count) / samples.length);
    peaks[bin] = Math.max(peaks[bin], Math.abs(samples[at]));
  }
  return peaks;
}
