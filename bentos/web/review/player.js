// One clock over a file that plays as it was sent, or as the parts of its preview.

import { address } from "../shared/address.js";
import { Refusal } from "../shared/api.js";
import { h } from "../shared/dom.js";

/** A media element says only that it failed, so the server is asked why. */
export async function whyNotShown(url) {
  const answer = await fetch(url, { headers: { Range: "bytes=0-0" } }).catch(() => null);
  const problem = answer && !answer.ok && (await answer.json().catch(() => null));
  const cause = answer ? "This browser cannot show it." : "The connection to the server failed.";
  return new Refusal(problem || { code: "not_shown", cause, remedy: "" });
}

/** `onState` gets "waiting", "ready" or a Refusal. */
export function player(file, { onTime, onState }) {
  const element = h(file.view, {
    playsinline: true,
    preload: "auto",
    disablepictureinpicture: true,
  });
  const lastPart = Math.max(0, Math.ceil(file.duration_s / file.part_s) - 1);
  const partUrl = (number) => address(`${file.link}/preview?part=${number}`);
  let asSent = file.plays_as_sent;
  let [part, now_s, wantsToPlay, isClosed] = [null, 0, false, false];
  const offset_s = () => (asSent ? 0 : part * file.part_s);

  function seek(seconds) {
    now_s = Math.min(file.duration_s, Math.max(0, seconds));
    const wanted = asSent ? -1 : Math.min(lastPart, Math.floor(now_s / file.part_s));
    if (wanted !== part) {
      part = wanted;
      element.src = asSent ? address(`${file.link}/original`) : partUrl(part);
      onState("waiting");
    } else if (element.readyState) {
      element.currentTime = now_s - offset_s();
    }
    onTime(now_s, wantsToPlay);
  }

  function setPlaying(playing) {
    wantsToPlay = playing;
    if (playing && now_s >= file.duration_s - 0.1) seek(0);
    // A change of part interrupts it, and it starts again from `loadedmetadata`.
    if (playing) element.play().catch(() => {});
    else element.pause();
    onTime(now_s, playing);
  }

  function follow() {
    if (!element.readyState || element.seeking || element.paused) return;
    now_s = offset_s() + element.currentTime;
    onTime(now_s, wantsToPlay);
  }

  function animate() {
    follow();
    if (!element.paused) requestAnimationFrame(animate);
  }

  const listeners = {
    loadedmetadata() {
      element.currentTime = now_s - offset_s();
      if (wantsToPlay) element.play().catch(() => {});
    },
    canplay: () => onState("ready"),
    timeupdate: follow,
    play() {
      animate();
      // The server makes the next part while this one plays.
      const ahead = { headers: { Range: "bytes=0-0" } };
      if (!asSent && part < lastPart) fetch(partUrl(part + 1), ahead).catch(() => {});
    },
    ended() {
      if (!wantsToPlay) return;
      if (!asSent && part < lastPart) return seek((part + 1) * file.part_s);
      now_s = file.duration_s;
      setPlaying(false);
    },
    async error() {
      if (!asSent) return onState(await whyNotShown(element.src));
      asSent = false;
      seek(now_s);
    },
  };
  for (const [type, listener] of Object.entries(listeners)) {
    element.addEventListener(type, () => isClosed || listener());
  }

  function close() {
    isClosed = true;
    element.removeAttribute("src");
    element.load();
  }

  element.muted = true;
  return { element, seek, close, setPlaying, now: () => now_s, isPlaying: () => wantsToPlay };
}
