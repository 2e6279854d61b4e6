// The ways a file gets in: the picker, a drop, a paste, or a sample.

import { $, fill, h, svg } from "../shared/dom.js";
import { shortcuts } from "../shared/shortcuts.js";
import { toast } from "../shared/states.js";

const SAMPLES = [
  {
    modality: "image",
    title: "Picture",
    hint: "A poster, cut into tiles",
    name: "lunch-poster.jpg",
    question: "What does the poster say?",
    icon: "M4 5h16v14H4zm0 11 5-5 4 4 2-2 5 5M15.5 9h.01",
  },
  {
    modality: "audio",
    title: "Recording",
    hint: "Speech, with pauses",
    name: "lunch-talk.ogg",
    question: "How long is the salmon grilled?",
    icon: "M4 10v4m4-7v10m4-13v16m4-12v8m4-5v2",
  },
  {
    modality: "video",
    title: "Video",
    hint: "Six scenes, with speech",
    name: "lunch-film.mp4",
    question: "How long is the salmon grilled?",
    icon: "M3 6h13v12H3zm13 4.5L21 8v8l-5-2.5",
  },
  {
    modality: "document",
    title: "Document",
    hint: "Text, a table and a scan",
    name: "lunch-leaflet.pdf",
    question: "How much is the deposit?",
    icon: "M6 3h8l4 4v14H6zm3 9h6m-6 4h6",
  },
];

export function takeFiles({ onFile, onSample }) {
  const picker = $("#picker");
  const pick = () => picker.click();

  function take(files) {
    if (files.length > 1) toast("The playground shows one file at a time, so it took the first.");
    if (files.length) onFile(files[0]);
  }

  for (const button of document.querySelectorAll("[data-pick]")) button.onclick = pick;
  picker.addEventListener("change", () => {
    take(picker.files);
    picker.value = ""; // Or the same file could not be chosen again.
  });
  takeDrops(take);
  takePastes(take);
  fill(
    $("#samples"),
    SAMPLES.map((sample) => sampleButton(sample, onSample)),
  );
  shortcuts({ o: ["Choose a file", pick] });
}

function takeDrops(take) {
  const veil = $("#drop-veil");
  const withFiles = (handle) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    handle(event);
  };
  addEventListener(
    "dragover",
    withFiles(() => (veil.hidden = false)),
  );
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  addEventListener(
    "drop",
    withFiles(({ dataTransfer }) => {
      veil.hidden = true;
      take(dataTransfer.files);
    }),
  );
}

function takePastes(take) {
  addEventListener("paste", (event) => {
    const { files } = event.clipboardData;
    const text = event.clipboardData.getData("text/plain");
    if ($("dialog[open]") || (text && event.target.matches("input, textarea"))) return;
    if (files.length) take(files);
    // Once a file is open, text that missed the question's box must not replace it.
    else if (text.trim() && !$("#welcome").hidden) take([new File([text], "pasted.txt")]);
  });
}

const sampleButton = (sample, onSample) =>
  h(
    "button",
    { class: "sample card", onclick: () => onSample(sample) },
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: sample.icon })),
    h("strong", {}, sample.title),
    h("span", { class: "muted small" }, sample.hint),
  );
