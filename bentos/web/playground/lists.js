// Lists that scroll inside the page.

/** Scrolls one list to its member, and leaves the page where it is. */
export function reveal(member, list) {
  if (!member) return;
  const [inner, outer] = [member.getBoundingClientRect(), list.getBoundingClientRect()];
  const beyond = (before, after) => (before < 0 ? before : Math.min(before, Math.max(0, after)));
  list.scrollBy(
    beyond(inner.left - outer.left, inner.right - outer.right),
    beyond(inner.top - outer.top, inner.bottom - outer.bottom),
  );
}

/** Marks one of a list's buttons as current. The Tab key stops at that one alone. */
export function makeCurrent(list, index) {
  const had = list.contains(document.activeElement);
  for (const [at, member] of [...list.children].entries()) {
    member.setAttribute("aria-current", at === index);
    member.tabIndex = at === Math.max(0, index) ? 0 : -1;
  }
  reveal(list.children[index], list);
  if (had) list.children[index]?.focus({ preventScroll: true });
}
