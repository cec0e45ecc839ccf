// Swaps in a fresh copy of the page's live part every few seconds, and says so whenever it can't.
const control = document.getElementById("refreshing");
const trouble = document.getElementById("trouble");
const banner = document.getElementById("banner");
const EVERY = 5000;

const live = () => document.getElementById("live");
const isSelecting = () => !getSelection().isCollapsed && getSelection().containsNode(live(), true);

function showStatus() {
  const text = !control.querySelector("input").checked ? "Refresh is off"
    : !trouble.hidden ? "Can't refresh"
    : isSelecting() ? "Refresh is paused while text is selected"
    : "Refresh every 5 s";
  const label = control.querySelector("span");
  if (label.textContent !== text) label.textContent = text;
  control.classList.toggle("alarm", !trouble.hidden);
}

// Gives the page, or else a sentence that says why there is none.
async function load(path) {
  try {
    // The address is not location.href, which fetch refuses when it holds a password.
    const response = await fetch(location.origin + path, {
      headers: { "X-Refresh": "1" },
      referrer: document.referrer.startsWith(`${location.origin}/`) ? document.referrer : "",
      signal: AbortSignal.timeout(15000),
    });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const problem = page.getElementById("problem")?.textContent;
    if (problem) return { problem: `${page.querySelector("h1").textContent}. ${problem.replace(/\.?$/, ".")}` };
    if (response.ok && page.getElementById("live")) return { page };
    return { problem: `The dashboard did not give the page (status ${response.status}). You may have to sign in again.` };
  } catch (error) {
    return { problem: error.name === "TimeoutError" ? "The dashboard, or its database, does not answer." : "The dashboard can't be reached." };
  }
}

function swap(fresh) {
  const old = live();
  // An action that goes on after its banner was written, such as stopping a job, has a live note of its own.
  if (banner?.hasAttribute("data-fleeting")) banner.remove();
  for (const shown of old.querySelectorAll("details[id]")) {
    fresh.querySelector(`#${CSS.escape(shown.id)}`)?.toggleAttribute("open", shown.open);
  }
  const focused = old.contains(document.activeElement) && identity(document.activeElement);
  noteButtons();
  old.replaceWith(fresh);
  [...fresh.querySelectorAll("a, button, summary")].find((each) => identity(each) === focused)?.focus({ preventScroll: true });
}

const identity = (element) => element.form?.action ?? element.href ?? element.parentElement.id;

async function refresh() {
  if (document.hidden || !control.querySelector("input").checked) return;
  const wanted = live().dataset.wanted;
  const { page, problem } = await load(wanted ?? location.pathname + location.search);
  if (wanted) {
    if (page || problem.startsWith("No such job")) location.replace(wanted);
    return;
  }
  const text = problem ? `${problem} What is shown below is out of date.` : "";
  if (trouble.textContent !== text) trouble.textContent = text;
  trouble.hidden = !problem;
  live().classList.toggle("stale", !!problem);
  if (page && !isSelecting()) swap(page.getElementById("live"));
  showStatus();
}

if (control) {
  control.hidden = false;
  control.addEventListener("change", showStatus);
  document.addEventListener("selectionchange", showStatus);
  // A page that is slow to make, such as a long search, is asked for less often.
  const later = (delay) => setTimeout(async () => {
    const started = performance.now();
    await refresh().finally(() => later(trouble.hidden ? Math.min(Math.max(EVERY, 10 * (performance.now() - started)), 4 * EVERY) : EVERY));
  }, delay);
  later(EVERY);
}

if (banner) {
  banner.addEventListener("click", () => getSelection().isCollapsed && banner.remove());
  setTimeout(() => banner.remove(), 15000);
}
