// The list of waiting tasks, and its filters.

import { api } from "../shared/api.js";
import { $, fill, h } from "../shared/dom.js";
import { number, words } from "../shared/format.js";
import { button, failure, loading } from "../shared/states.js";
import { reviewer } from "./claim.js";
import { findTask } from "./find.js";
import { TONES, meter, shortId, when } from "./labels.js";

const form = $("#filters");
const search = $("#find");
const list = $("#items");

/** `isHidden(id)` leaves out a task whose decision is on its way. */
export function queuePanel({ onOpen, onFilter, isHidden }) {
  let answer = { items: [], waiting: 0, held_by_others: 0 };
  let [openId, newest] = [null, 0];
  const items = () => answer.items.filter((item) => !isHidden(item.task_id));

  async function refresh() {
    const mine = ++newest;
    const query = { ...Object.fromEntries(new FormData(form)), reviewer: reviewer() };
    try {
      const found = await api("/v1/review/queue", { query });
      if (mine === newest) answer = found;
    } catch (error) {
      fill(list, failure(error, button("Try again", onFilter, "small")));
      throw error;
    }
    draw();
  }

  function draw() {
    const { waiting, held_by_others: held } = answer;
    const left = waiting - (answer.items.length - items().length);
    fill($("#waiting"), `${number(left)} waiting`, held > 0 && `, ${number(held)} of them with others`);
    const focused = list.contains(document.activeElement) && document.activeElement.value;
    fill(list, items().map(row), !items().length && h("p", { class: "muted small" }, "No tasks."));
    [...list.children].find((child) => child.value === focused)?.focus();
  }

  const row = (item) =>
    h(
      "button",
      {
        type: "button",
        class: "item",
        value: item.task_id,
        "aria-current": item.task_id === openId,
        onclick: () => onOpen(item.task_id),
      },
      h("bdi", { class: "clipped name" }, item.file_name || item.excerpt || words(item.modality)),
      h("span", { class: "numeric small", title: "Risk" }, item.risk.toFixed(2)),
      item.file_name && item.excerpt && h("bdi", { class: "clipped small excerpt" }, item.excerpt),
      h(
        "span",
        { class: "clipped muted small" },
        h("code", {}, shortId(item.task_id)),
        ` · ${item.category ?? item.modality} · `,
        when(item.finished_at),
      ),
      meter(item.risk, TONES[item.verdict]),
    );

  function setOpen(taskId) {
    openId = taskId;
    draw();
    const current = $("[aria-current=true]", list);
    if (current) list.scrollTop = current.offsetTop - list.offsetTop - list.clientHeight / 2;
  }

  async function find(event) {
    event.preventDefault();
    const field = search.elements.task;
    try {
      onOpen(await findTask(field.value));
      fill($("#not-found"));
      search.reset();
      document.activeElement.blur();
    } catch (error) {
      fill($("#not-found"), failure(error));
    }
  }

  search.addEventListener("submit", find);
  form.addEventListener("change", onFilter);
  form.addEventListener("submit", (event) => event.preventDefault());
  $("#queue").open = !matchMedia("(max-width: 1100px)").matches;
  fill(list, loading());
  return { refresh, items, setOpen, heldByOthers: () => answer.held_by_others };
}

export function showAllowed() {
  form.elements.verdict.value = "allow";
  form.elements.order.value = "uncertainty";
  form.dispatchEvent(new Event("change"));
}

export function focusSearch() {
  $("#queue").open = true;
  search.elements.task.focus();
}

export function focusFilters() {
  $("#queue").open = true;
  form.elements.order.focus();
}

export async function loadCategories() {
  const names = await api("/v1/review/categories");
  const select = form.elements.category;
  const chosen = select.value;
  const options = () => names.map((name) => h("option", { value: name }, name));
  fill(select, select.options[0], options()).value = chosen;
  fill($("#categories"), options());
}
