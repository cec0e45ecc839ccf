// Keeps a click from doing what was not meant. The server makes sure that each form acts once, but it can't know that a
// click was the second of a pair, or was aimed at a button that has just moved. This loads first, so that it misses none.
const DOUBLE_CLICK = 500;
const SLOW_DOUBLE_CLICK = 1500;
const REACTION = 700;
const SAME_SPOT = 6;
const STORED = "pysqlq click";

const lastPage = JSON.parse(sessionStorage.getItem(STORED) ?? "null");
let beforeRefresh = null;
let hasSent = false;

// refresh.js calls this just before it changes the page.
function noteButtons() {
  const buttons = [...document.querySelectorAll("form[method=post] button")];
  beforeRefresh = { at: Date.now(), boxes: new Map(buttons.map((button) => [button.form.action, button.getBoundingClientRect()])) };
}

// A browser may count the clicks of a pair across pages. Pressing the very same button again is given longer.
function isSecondOfPair(event, action) {
  if (!lastPage || Math.hypot(event.clientX - lastPage.x, event.clientY - lastPage.y) >= SAME_SPOT) return false;
  return Date.now() - lastPage.at < (event.detail > 1 || action === lastPage.action ? SLOW_DOUBLE_CLICK : DOUBLE_CLICK);
}

function hasJustMoved(form, button) {
  if (!beforeRefresh || Date.now() - beforeRefresh.at > REACTION) return false;
  const now = button.getBoundingClientRect();
  return [...beforeRefresh.boxes].some(([action, box]) => action !== form.action
    && box.left < now.right && now.left < box.right && box.top < now.bottom && now.top < box.bottom);
}

addEventListener("click", (event) => {
  if (event.detail === 0) return;  // It came from the keyboard.
  const button = event.target.closest("form[method=post] button");
  if (button && (isSecondOfPair(event, button.form.action) || hasJustMoved(button.form, button))) {
    event.preventDefault();
    return;
  }
  const click = { at: Date.now(), x: event.clientX, y: event.clientY, page: location.pathname + location.search, scrollY };
  click.action = button?.form.action ?? "";
  sessionStorage.setItem(STORED, JSON.stringify(click));
}, true);

// The second click would otherwise select a word on the new page, which pauses its refresh.
addEventListener("mousedown", (event) => event.detail > 1 && isSecondOfPair(event) && event.preventDefault(), true);

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (hasSent) event.preventDefault();
  hasSent = true;
  event.submitter?.setAttribute("aria-busy", "true");
  setTimeout(() => (hasSent = false), 3000);  // The request may have been stopped, and sending it again is harmless.
});

addEventListener("DOMContentLoaded", () => {
  if (document.getElementById("banner") && lastPage?.page === location.pathname + location.search) scrollTo(0, lastPage.scrollY);
});

// A page that comes back from the browser's memory has forms that were used, and boxes that were typed in.
addEventListener("pageshow", (event) => event.persisted && location.reload());
