// A classic script, so that it runs before the first paint and the page never flashes.
try {
  const chosen = localStorage.getItem("shokado.theme");
  if (chosen) document.documentElement.dataset.theme = chosen;
} catch {
  // Storage is switched off: the system's theme holds.
}
