// The review panel: takes a task from the queue, shows it, and sends the decision.

import { api, wasAborted } from "../shared/api.js";
import { $, fill, h } from "../shared/dom.js";
import { plural } from "../shared/format.js";
import { shortcuts } from "../shared/shortcuts.js";
import { button, empty, failure, loading, toast } from "../shared/states.js";
import { caseView } from "./case.js";
import { abandon, hold, release, reviewer, stopRenewing } from "./claim.js";
import { OUTCOMES, rememberTask, shortId, taskInAddress, taskPath } from "./labels.js";
import { showLog } from "./log.js";
import { focusFilters, focusSearch, loadCategories, queuePanel, showAllowed } from "./queue.js";

const REFRESH_MS = 5000;

const desk = $("#case");
// A decision is sent in the background, so that the next task opens at once.
const sending = new Set();
// What Undo takes back, oldest first. Each gives its review, or null if it was not saved.
let decided = [];
const queue = queuePanel({
  onOpen: open,
  onFilter: () => openFirst(),
  isHidden: (id) => sending.has(id),
});
let visit = new AbortController();
let [current, openId, isIdle] = [null, null, false];

/** Ends whatever the desk was doing. */
function clearDesk(taskId, ...content) {
  visit.abort();
  visit = new AbortController();
  [current, openId, isIdle] = [null, taskId, false];
  rememberTask(taskId);
  fill(desk, h("div", { class: "card whole" }, content));
  return visit.signal;
}

function showFailure(error, signal, retry) {
  if (signal.aborted || wasAborted(error)) return;
  const actions = [
    button("Try again", retry, "small"),
    openId && button("Go to the queue", () => openFirst(), "small"),
  ];
  fill(desk, h("div", { class: "whole" }, failure(error, ...actions)));
}

function report(error, ...actions) {
  const dismiss = button("Dismiss", () => notice.remove(), "small quiet");
  const notice = failure(error, ...actions, dismiss);
  $("#problems").append(notice);
  return notice;
}

const nameOf = ({ file_names, task }) => file_names[0] || `the text ${shortId(task.task_id)}`;

/** With `onlyIfFree`, a task that was taken or decided in the meantime is passed over. */
async function open(taskId, fileNumber = 0, onlyIfFree = false) {
  const signal = clearDesk(taskId, loading("Opening the task…"));
  queue.setOpen(taskId);
  try {
    let taken = null;
    await hold(taskId, (refusal) => current?.decision.lock(refusal)).catch((error) => {
      if (error.code !== "conflict") throw error;
      taken = error;
    });
    const shown = await api(taskPath(taskId, "/case"), { query: { file: fileNumber }, signal });
    if (onlyIfFree && (taken || shown.task.review)) return openFirst();
    const reopenIfOpen = () => signal.aborted || open(taskId);
    current = caseView(shown, {
      signal,
      fileNumber,
      open: (number) => open(taskId, number),
      onDecide: (decision) => decide(taskId, nameOf(shown), decision),
      onReverse: () => reverse(shown.task.review).catch(report).then(reopenIfOpen),
    });
    if (taken) current.decision.lock(taken);
    fill(desk, current.elements);
  } catch (error) {
    showFailure(error, signal, () => open(taskId, fileNumber));
  }
}

/** Opens the first task, or the one that has moved up to `place` in the list. */
async function openFirst(place = 0) {
  const signal = clearDesk(null, loading("Looking for a task…"));
  try {
    await Promise.all([queue.refresh(), release()]);
  } catch (error) {
    return showFailure(error, signal, () => openFirst());
  }
  if (signal.aborted) return;
  const next = queue.items()[place] ?? queue.items()[0];
  if (next) return open(next.task_id, 0, true);
  const held = queue.heldByOthers();
  const others = held ? `Other reviewers hold ${plural(held, "task")}. ` : "";
  const hint = `${others}New tasks that match the filters open here by themselves.`;
  clearDesk(
    null,
    empty("Nothing is waiting", hint, button("Look through allowed tasks", showAllowed)),
  );
  isIdle = true;
}

function decide(taskId, title, decision) {
  const place = placeInQueue();
  send(taskId, title, { ...decision, reviewer: reviewer() });
  openFirst(place);
  scrollTo(0, 0);
}

function send(taskId, title, json) {
  sending.add(taskId);
  const saved = save(taskId, title, json).catch((error) => {
    forget(saved);
    reportUnsaved(error, taskId, title, () => send(taskId, title, json));
    return null;
  });
  remember(saved);
}

async function save(taskId, title, json) {
  try {
    await stopRenewing();
    const review = await api(taskPath(taskId, "/review"), { json, keepalive: true });
    toast(`${OUTCOMES[review.verdict]} `, h("bdi", {}, title), ". ", review.notes.join(" "));
    if (review.category) loadCategories().catch(() => {});
    await queue.refresh().catch(() => {});
    return review;
  } finally {
    sending.delete(taskId);
  }
}

function reportUnsaved(error, taskId, title, sendAgain) {
  // After a conflict the reviewer has to see what a colleague did, not insist.
  const isConflict = error.code === "conflict";
  const closing = (action) => () => (notice.remove(), action());
  error.message = `The decision on ${title} was not saved. ${error.message}`;
  const notice = report(
    error,
    !isConflict && button("Send it again", closing(sendAgain), "small"),
    button(
      "Open it",
      closing(() => open(taskId)),
      "small",
    ),
  );
  if (isConflict) abandon(taskId);
  queue.refresh().catch(() => {});
}

function remember(saved) {
  decided.push(saved);
  $("#undo").disabled = false;
}

function forget(saved) {
  decided = decided.filter((one) => one !== saved);
  $("#undo").disabled = !decided.length;
}

/** That decision and no other: if a colleague has replaced it, the server refuses. */
async function reverse({ task_id, review_id }) {
  const query = { reviewer: reviewer(), review_id };
  await api(taskPath(task_id, "/review"), { method: "DELETE", query });
  toast("The decision is reversed.");
  await queue.refresh().catch(() => {});
}

async function undo() {
  const last = decided.at(-1);
  if (!last) return toast("There is nothing to undo here. Earlier decisions are in the log.");
  forget(last);
  const review = await last;
  if (!review) return;
  try {
    await reverse(review);
    open(review.task_id);
  } catch (error) {
    if (error.code !== "conflict") remember(last);
    error.message = `Nothing was undone. ${error.message}`;
    const show = () => (notice.remove(), open(review.task_id));
    const notice = report(error, button("Open it", show, "small"));
  }
}

const placeInQueue = () => queue.items().findIndex(({ task_id }) => task_id === openId);

function move(direction) {
  const next = queue.items()[placeInQueue() + direction];
  if (next) open(next.task_id);
}

function showView(name) {
  for (const tab of $("#views").children) tab.setAttribute("aria-pressed", tab.value === name);
  [$("#desk").hidden, $("#log").hidden] = [name !== "queue", name !== "log"];
  $("#undo").hidden = name !== "queue";
  if (name === "queue") return openFirst();
  clearDesk(null);
  release();
  Promise.all(decided).then(() => showLog({ reverse, report }));
}

/** Once the colleague has let go of it, or decided it. */
function reopenIfFree(taskId) {
  const { signal } = visit;
  return hold(taskId, () => {}).then(
    () => signal.aborted || open(taskId),
    () => {},
  );
}

async function catchUp() {
  if (document.hidden || $("#desk").hidden) return;
  await queue.refresh().catch(() => {});
  if (isIdle && queue.items().length) openFirst();
  else if (current?.decision.isLocked()) await reopenIfFree(openId);
}

async function keepFresh() {
  await catchUp();
  setTimeout(keepFresh, REFRESH_MS);
}

// A key that is held down must not decide on tasks that no one has looked at.
const once = (action) => (event) => event.repeat || action();
const onDesk = (action) => (event) => $("#desk").hidden || action(event);
shortcuts({
  a: ["Allow", once(() => current?.decision.decide("allow"))],
  b: ["Block", once(() => current?.decision.decide("block"))],
  u: ["Undo the last decision", onDesk(once(undo))],
  j: ["Next task", onDesk(() => move(1))],
  k: ["Previous task", onDesk(() => move(-1))],
  r: ["Show or blur", () => current?.view.reveal?.()],
  m: ["Sound on or off", () => current?.view.toggleSound?.()],
  h: ["Heat map", () => current?.view.toggleHeat?.()],
  " ": ["Play or pause", () => current?.view.play?.()],
  ArrowLeft: ["Back two seconds, or a page", () => current?.view.step?.(-1)],
  ArrowRight: ["On two seconds, or a page", () => current?.view.step?.(1)],
  n: ["Next flagged moment or page", () => current?.view.nextFlag?.()],
  i: ["Mark the start of a violation, or its page", () => current?.view.mark?.("start")],
  o: ["Mark its end", () => current?.view.mark?.("end")],
  x: ["Clear the mark", () => current?.decision.clear()],
  c: ["Choose the category", () => current?.decision.chooseCategory()],
  f: ["Go to the filters", onDesk(focusFilters)],
  "/": ["Find a task by its id", onDesk(focusSearch)],
  l: ["Switch between the queue and the log", () => showView($("#log").hidden ? "log" : "queue")],
});
$("#undo").addEventListener("click", () => ($("#undo").blur(), undo()));
document.addEventListener("visibilitychange", catchUp);
$("#views").addEventListener("click", ({ target }) => target.value && showView(target.value));

// A control that was clicked gives up the focus, or it would take the next key for itself.
let usesPointer = false;
addEventListener("pointerdown", () => (usesPointer = true), true);
addEventListener("keydown", () => (usesPointer = false), true);
$("#desk").addEventListener(
  "click",
  ({ target }) => usesPointer && target.closest("button")?.blur(),
);
$("#desk").addEventListener("change", ({ target }) => usesPointer && target.blur());

// The desk reports a failure of the same cause.
loadCategories().catch(() => {});
if (taskInAddress()) {
  queue.refresh().catch(() => {});
  open(taskInAddress());
} else {
  openFirst();
}
setTimeout(keepFresh, REFRESH_MS);
