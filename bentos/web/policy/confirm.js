import { $ } from "../shared/dom.js";

const dialog = $("#confirm");
const form = $("form", dialog);

/** Resolves to `{note}`, or to null if it is cancelled. */
export function confirm({ title, text, action, asksWhy = false }) {
  $("#confirm-title").textContent = title;
  $("#confirm-text").textContent = text;
  form.elements.go.textContent = action;
  form.elements.note.parentElement.hidden = !asksWhy;
  form.reset();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? { note: form.elements.note.value } : null);
  });
}

form.elements.cancel.addEventListener("click", () => dialog.close());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  dialog.close("confirmed");
});
