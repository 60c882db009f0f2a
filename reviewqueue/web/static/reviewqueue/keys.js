// Whatever has aria-keyshortcuts is pressed or focused by its key.
import { moveCursor, tickCursorRow } from "./lists.js";

// A key or click that was meant for the last alert must not decide this one unseen.
const SETTLE_MS = 400;
let shownAt = performance.now();
let submitted = false;

addEventListener("pageshow", () => {
  shownAt = performance.now();
  submitted = false;
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-guarded]") || event.submitter?.formMethod === "dialog") return;
  if (submitted || performance.now() - shownAt < SETTLE_MS) event.preventDefault();
  else submitted = true;
});

function chooseReason(position) {
  const select = document.querySelector("select[data-digit-keys]:enabled");
  if (select && position < select.length) select.selectedIndex = position;
}

function activate(key) {
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (element) => element.getAttribute("aria-keyshortcuts") === key && !element.matches(":disabled"),
  );
  if (target?.matches("input:not([type=checkbox])")) target.select();
  else target?.click();
  return Boolean(target);
}

document.addEventListener("keydown", (event) => {
  const box = event.target.closest("input:not([type=checkbox]), textarea, select:not([data-digit-keys]), [contenteditable]");
  if (box && event.key === "Escape") box.blur();
  // On many keyboards Shift is how a digit, / or ? is typed at all.
  const isShifted = event.shiftKey && /^\p{L}/u.test(event.key);
  if (box || event.ctrlKey || event.metaKey || event.altKey || isShifted) return;
  if (document.querySelector("dialog[open]")) return;

  const key = event.key.toLowerCase();
  if (key === "j" || key === "k") moveCursor(key === "j" ? 1 : -1);
  else if (event.repeat) return;
  else if (key === "x") tickCursorRow();
  else if (/^\d$/.test(key)) chooseReason(Number(key));
  else if (!activate(key)) return;
  event.preventDefault();
});

document.querySelector("[data-show-keys]")?.addEventListener("click", () => document.getElementById("keys").showModal());
document.querySelector("[data-back]")?.addEventListener("click", () => history.back());

// Saving a note leaves the page as it is, with its reason and ticks. An unsaved one is not lost quietly.
const note = document.querySelector("[data-guarded] input[name=note]");
document.querySelector("[data-save-note]")?.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (!detail.successful) return;
  note.value = "";
  note.blur();
});
addEventListener("beforeunload", (event) => note?.value && !submitted && event.preventDefault());

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A card's whole number must not reach the address bar, the browser's history or a proxy's log.
document.querySelector("form.search")?.addEventListener("submit", ({ target: { q } }) => {
  const digits = q.value.replace(/[\s-]/g, "");
  const sum = [...digits].reverse().reduce((total, digit, at) => total + Number(at % 2 ? "0246813579"[digit] : digit), 0);
  if (/^[2-6]\d{13,15}$/.test(digits) && sum % 10 === 0) q.value = digits.slice(-4);
});
