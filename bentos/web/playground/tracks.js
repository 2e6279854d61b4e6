// The tracks of a recording's or a video's timeline.

import { h } from "../shared/dom.js";
import { clock, plural } from "../shared/format.js";
import { waveform } from "../shared/waveform.js";
import { pictureAddress } from "./picture.js";
import { windowEnd } from "./player.js";

export const stretch = (start_s, end_s) => `${clock(start_s, 1)} to ${clock(end_s, 1)}`;

/** The stretches that sent frames stand for, in order. The frames of a scene share all of it. */
export function showings({ images, scenes }, length_s) {
  const moments = images
    .flatMap((part, index) =>
      [part.time_s, ...part.repeats_s].map((start_s, repeat) => ({ index, start_s, repeat })),
    )
    .sort((a, b) => a.start_s - b.start_s);
  return moments.map(({ index, repeat, start_s: time_s }, at) => {
    const scene = scenes.findLast(({ start_s }) => start_s <= time_s);
    const opensScene = scene && !(moments[at - 1]?.start_s >= scene.start_s);
    const end_s = Math.min(scene?.end_s ?? length_s, moments[at + 1]?.start_s ?? length_s);
    return { index, repeat, start_s: opensScene ? scene.start_s : time_s, end_s };
  });
}

export function addScenes(line, { scenes }) {
  const span = (scene, at) => {
    const again = scene.repeat_of === null ? "" : `, like ${scene.repeat_of + 1}`;
    const title = `Scene ${at + 1}${again}: ${stretch(scene.start_s, scene.end_s)}`;
    return line.span(
      { ...scene, title, tone: again ? "scene" : "scene info" },
      `${at + 1}${again}`,
    );
  };
  if (scenes.length) line.addTrack(plural(scenes.length, "scene"), scenes.map(span));
}

export function addFrames(line, { images }, shown) {
  const span = ({ index, repeat, start_s, end_s }) => {
    const title = `${repeat ? "Sent once, as the frame" : "The frame"} at ${clock(images[index].time_s, 1)}`;
    const picture = h("img", { src: pictureAddress(images[index]), alt: "", draggable: "false" });
    return line.span({ start_s, end_s, title, tone: repeat ? "frame repeat" : "frame" }, picture);
  };
  if (images.length) line.addTrack(`${plural(images.length, "frame")} sent`, shown.map(span));
}

/** The whole recording's waveform, under the stretches that are sent as sound or as words. */
export function addSound(line, prepared, outline, length_s) {
  const windows = prepared.audio.map((part) => [part.start_s, windowEnd(part)]);
  const spoken = prepared.passages.filter(({ origin }) => origin !== "ocr");
  const kept = windows.length
    ? windows
    : spoken.map(({ time_s, end_s }) => [time_s, end_s ?? time_s]);
  const name = kept.length
    ? `Sound: ${plural(kept.length, "segment")} sent as ${windows.length ? "sound" : "text"}`
    : "Sound: none sent";
  const wave = h("div", { class: "wave" });
  const span = ([start_s, end_s]) =>
    line.span({ start_s, end_s, title: stretch(start_s, end_s), tone: "segment good" });
  line.addTrack(name, wave, kept.map(span)).classList.add("sound");
  outline().then(
    ({ peaks, duration_s }) => {
      wave.style.width = `${(100 * duration_s) / length_s}%`;
      wave.append(waveform(peaks));
    },
    (error) => wave.append(h("p", { class: "muted small" }, `No waveform. ${error.message}`)),
  );
}
