// A video or a recording: the player, the flagged moments, the waveform and the words, on one clock.

import { api, wasAborted } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { clock } from "../shared/format.js";
import { button, failure, loading } from "../shared/states.js";
import { timeline } from "../shared/timeline.js";
import { waveform } from "../shared/waveform.js";
import { frame, toggleButton } from "./frame.js";
import { taskPath } from "./labels.js";
import { player } from "./player.js";
import { withQuotesMarked } from "./quotes.js";

// Frames are examined about this far apart, so a finding stands for this long.
const SEEN_FOR_S = 0.95;
// A seek to a frame's exact time may land on the frame before it.
const NUDGE_S = 0.005;
const IN_FRAMES = ["frame", "hash", "ocr"];
const STEP_S = 2;

export function timedView(shown, { signal, fileNumber, onShowing, onMark, reopen }) {
  const { task, file } = shown;
  const evidence = task.result?.evidence ?? [];
  const moments = evidence
    .filter(({ time_s }) => time_s != null)
    .sort((a, b) => a.time_s - b.time_s);
  const endOf = (one) =>
    (one.end_s ?? one.time_s) + (IN_FRAMES.includes(one.origin) ? SEEN_FOR_S : 0);
  const load = (what) =>
    api(taskPath(task.task_id, `/case/${what}`), { query: { file: fileNumber }, signal });

  const stage = file.view === "video" && frame(shown, signal);
  const soundState = h("div", { class: "sound-state" });
  const playback = player(file, { onTime, onState });
  const axis = timeline(file.duration_s, playback.seek);
  const playButton = h("button", { type: "button", class: "button small play", onclick: play });
  const soundButton = file.has_audio && toggleButton("Sound", "m", toggleSound);
  const position = h("span", { class: "numeric small muted position" });
  const lines = h("div", { class: "transcript scrolls" });
  let [cues, currentCue] = [[], null];

  function onTime(now_s, isPlaying) {
    const showing = moments.filter((one) => one.time_s - 0.05 <= now_s && now_s < endOf(one));
    axis.setTime(now_s);
    position.textContent = `${clock(now_s, 1)} / ${clock(file.duration_s, 1)}`;
    playButton.textContent = isPlaying ? "Pause" : "Play";
    if (stage) stage.show(isPlaying ? null : { time_s: now_s.toFixed(3) }, showing);
    followWords(now_s);
    onShowing(showing);
  }

  function onState(value) {
    const retry = button("Try again", reopen, "small");
    if (stage) return stage.setState(value, retry);
    fill(soundState, value instanceof Error && failure(value, retry));
  }

  function play() {
    playback.setPlaying(!playback.isPlaying());
  }

  function toggleSound() {
    if (!soundButton) return;
    playback.element.muted = !playback.element.muted;
    soundButton.setAttribute("aria-pressed", !playback.element.muted);
  }

  const goTo = ({ time_s }) => time_s != null && playback.seek(time_s + NUDGE_S);

  function followWords(now_s) {
    const cue = cues.findLast(({ start_s, end_s }) => start_s <= now_s && now_s < end_s + 0.3);
    if (cue === currentCue) return;
    currentCue?.element.removeAttribute("aria-current");
    currentCue = cue;
    if (!cue) return;
    cue.element.setAttribute("aria-current", true);
    lines.scrollTop = cue.element.offsetTop - lines.clientHeight / 3;
  }

  const cueButton = ({ start_s, text, is_subtitle }) =>
    h(
      "button",
      { type: "button", onclick: () => goTo({ time_s: start_s }) },
      h("span", { class: "muted small numeric" }, clock(start_s)),
      h("bdi", {}, withQuotesMarked(text, evidence)),
      is_subtitle && h("span", { class: "muted small" }, "subtitle"),
    );

  async function loadWords() {
    fill(lines, loading("Loading the transcript…"));
    try {
      cues = (await load("transcript")).map((cue) => ({ ...cue, element: cueButton(cue) }));
      const none = h("p", { class: "muted small" }, "No speech or subtitles.");
      fill(lines, cues.length ? cues.map(({ element }) => element) : none);
      followWords(playback.now());
    } catch (error) {
      if (!wasAborted(error)) fill(lines, failure(error, button("Try again", loadWords, "small")));
    }
  }

  const flag = ({ time_s, end_s, category, score }) =>
    axis.span(
      { start_s: time_s, end_s, title: category, tone: score >= 0.9 ? "bad" : "warn" },
      category,
    );
  const unflagged = h("span", { class: "unflagged muted" }, "No moment was flagged.");
  const marked = h("div", { class: "marked" });
  axis.addTrack("Flagged", moments.length ? apart(moments, endOf).map(flag) : unflagged, marked);
  if (file.has_audio) {
    const track = axis.addTrack("Sound", waveform([0]));
    load("waveform").then(
      (peaks) => peaks.length && fill(track, waveform(peaks)),
      (error) =>
        wasAborted(error) || fill(track, h("span", { class: "muted small" }, error.message)),
    );
  }
  if (stage) stage.setMedia(playback.element, file.width, file.height);
  signal.addEventListener("abort", playback.close);
  loadWords();

  const element = h(
    "div",
    { class: "stack" },
    stage ? stage.element : [playback.element, soundState],
    h(
      "div",
      { class: "row between" },
      h("div", { class: "row" }, playButton, position),
      h("div", { class: "row" }, stage && [stage.revealButton, stage.heatButton], soundButton),
    ),
    stage && stage.heatRow,
    axis.element,
    h("section", { class: "stack tight" }, h("h3", {}, "Transcript"), lines),
  );
  const strongest = evidence.find(({ time_s }) => time_s != null);

  return {
    element,
    goTo,
    play,
    toggleSound,
    start: () => goTo(strongest ?? { time_s: -NUDGE_S }),
    reveal: () => stage && stage.reveal(),
    toggleHeat: () => stage && stage.toggleHeat(),
    step: (direction) => playback.seek(playback.now() + direction * STEP_S),
    nextFlag: () =>
      goTo(moments.find(({ time_s }) => time_s > playback.now() + 0.05) ?? moments[0] ?? {}),
    mark: (end) => onMark(end, playback.now()),
    showSpan: (span) => fill(marked, span && axis.span({ ...span, tone: "info" })),
  };
}

/** Findings that overlap become one, under the strongest, so that their labels do not collide. */
function apart(moments, endOf) {
  const merged = [];
  for (const one of moments) {
    const last = merged.at(-1);
    if (last && one.time_s < last.end_s) {
      const { category, score } = one.score > last.score ? one : last;
      Object.assign(last, { category, score, end_s: Math.max(last.end_s, endOf(one)) });
    } else {
      merged.push({ ...one, end_s: endOf(one) });
    }
  }
  return merged;
}
