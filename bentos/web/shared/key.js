// The caller's API key, and the dialog that asks for it.

import { address } from "./address.js";
import { $ } from "./dom.js";
import { forThisTab } from "./storage.js";

const dialog = $("#shell-key-dialog");
const form = $("form", dialog);
const fault = $(".notice", dialog);
let waiting = [];

export const needsKey = document.documentElement.dataset.access === "key";

/** The headers that name the caller. Waits for a key where one is needed. */
export async function credentials() {
  if (needsKey && !forThisTab.get("key")) await askForKey();
  const key = forThisTab.get("key");
  return key ? { Authorization: `Bearer ${key}` } : {};
}

/** Drops the key that the server refused, and resolves once there is another. */
export async function replaceKey(refused) {
  const key = forThisTab.get("key");
  if (key && refused.Authorization !== `Bearer ${key}`) return;
  forThisTab.set("key", "");
  await askForKey(key ? "The server no longer accepts your key." : "");
}

export function showKeyDialog(message = "") {
  showFault(message);
  form.elements.forget.hidden = !forThisTab.get("key");
  if (!dialog.open) dialog.showModal();
}

function askForKey(message) {
  if (!waiting.length) showKeyDialog(message);
  return new Promise((resolve) => waiting.push(resolve));
}

function showFault(message) {
  fault.textContent = message;
  fault.hidden = !message;
}

async function faultOf(key) {
  const wrong = "The server does not know this key.";
  if (!/^[\x20-\x7e]+$/.test(key)) return wrong;
  try {
    const headers = { Authorization: `Bearer ${key}` };
    return (await fetch(address("/v1/caller"), { headers })).status === 401 ? wrong : "";
  } catch {
    return "The server does not answer. Check that it is running.";
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const key = form.elements.key.value.trim();
  const message = await faultOf(key);
  showFault(message);
  if (message) return form.elements.key.select();
  forThisTab.set("key", key);
  // What the page shows belongs to the key before.
  if (!waiting.length) return location.reload();
  const resume = waiting;
  waiting = [];
  form.reset();
  dialog.close();
  for (const resolve of resume) resolve();
});

form.elements.forget.addEventListener("click", () => {
  forThisTab.set("key", "");
  location.reload();
});

// Escape would leave a page that can do nothing.
dialog.addEventListener("close", () => waiting.length && dialog.showModal());
