// Swaps in a fresh copy of the page's live part, unless that would take the keyboard's focus or a selection away.
const control = document.getElementById("refreshing");

async function refresh() {
  const live = document.getElementById("live");
  const inUse = () => live.querySelector(":focus-visible") || !getSelection().isCollapsed;
  if (document.hidden || !control.querySelector("input").checked || inUse()) return;
  let fresh = null;
  try {
    // Not location.href, which fetch refuses when it holds a password.
    const response = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(15000) });
    if (response.ok) fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  } catch {
    // Shown below.
  }
  const label = control.querySelector("span");
  const text = fresh ? "Refresh every 5 s" : "Can't refresh: these figures are out of date";
  if (label.textContent !== text) label.textContent = text;
  control.classList.toggle("alarm", !fresh);
  if (fresh && !inUse()) {
    const offsets = [...live.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
    live.replaceWith(fresh);
    fresh.querySelectorAll(".scroll").forEach((table, index) => (table.scrollLeft = offsets[index] ?? 0));
  }
}

if (control) {
  control.hidden = false;
  const later = () => setTimeout(() => refresh().finally(later), 5000);
  later();
}
