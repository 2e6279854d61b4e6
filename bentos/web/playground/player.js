// Plays the user's own file, where the browser can, or one window of the prepared sound.

import { h } from "../shared/dom.js";

const WAV_HEADER_BYTES = 44;
const SAMPLE_BYTES = 4;

export function windowEnd({ start_s, sample_rate, sound: { data } }) {
  const bytes = (data.length * 3) / 4 - WAV_HEADER_BYTES;
  return start_s + Math.floor(bytes / SAMPLE_BYTES) / sample_rate;
}

/** `onTime(seconds)` follows the sound, in the time of the original. */
export function player(file, onTime) {
  const original = new Audio(URL.createObjectURL(file));
  const excerpt = new Audio();
  const element = h("button", { class: "button small", hidden: true, onclick: toggle }, "Play");
  const isPlaying = () => !original.paused || !excerpt.paused;
  let excerptStart_s = 0;

  function pause() {
    original.pause();
    excerpt.pause();
  }

  // A pause that interrupts the start rejects the promise, and is no fault.
  const play = (sound) => sound.play().catch(() => {});

  function toggle() {
    if (isPlaying()) pause();
    else if (!element.hidden) play(original);
  }

  original.onloadedmetadata = () => (element.hidden = false);
  original.ontimeupdate = () => original.paused || onTime(original.currentTime);
  excerpt.ontimeupdate = () => excerpt.paused || onTime(excerptStart_s + excerpt.currentTime);
  for (const sound of [original, excerpt]) {
    sound.onplay = sound.onpause = () => (element.textContent = isPlaying() ? "Pause" : "Play");
  }

  return {
    element,
    toggle,
    seek(seconds) {
      excerpt.pause();
      original.currentTime = seconds;
    },
    playWindow({ start_s, sound }) {
      pause();
      URL.revokeObjectURL(excerpt.src);
      const bytes = Uint8Array.from(atob(sound.data), (letter) => letter.charCodeAt(0));
      excerpt.src = URL.createObjectURL(new Blob([bytes], { type: sound.media_type }));
      excerptStart_s = start_s;
      play(excerpt);
    },
    close() {
      pause();
      for (const sound of [original, excerpt]) {
        URL.revokeObjectURL(sound.src);
        sound.removeAttribute("src");
        sound.load();
      }
    },
  };
}
