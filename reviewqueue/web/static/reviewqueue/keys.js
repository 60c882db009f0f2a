// Whatever has aria-keyshortcuts is pressed or focused by its key.
import { moveCursor, setTicks, tickCursorRow, ticked } from "./lists.js";
import "./question.js";
import { endRun, follow, showNotice, WORD_GAP_MS } from "./typing.js";

// A key or click that was meant for the last alert must not decide this one unseen.
const SETTLE_MS = 400;
// These wait to see whether they are the first letter of a word.
const DECIDING = new Set("bfhloruswz");
const BOXES = "input:not([type=checkbox]), textarea, select:not([data-digit-keys]), [contenteditable]";

let shownAt = performance.now();
let waiting;
let hasTypedSinceSending = false;
// Puts the ticks and the reason back as they were before a word began.
let putBack;

const isTooSoon = (form) => form?.matches("[data-guarded]") && performance.now() - shownAt < SETTLE_MS;
const reasons = () => document.querySelector("select[data-digit-keys]:enabled");
const targetOf = (key) =>
  [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (element) => element.getAttribute("aria-keyshortcuts").toLowerCase() === key && !element.matches(":disabled"),
  );

addEventListener("pageshow", () => (shownAt = performance.now()));
document.addEventListener("submit", (event) => isTooSoon(event.target) && event.preventDefault());

function remember() {
  const [ticks, select] = [ticked(), reasons()];
  const reason = select?.value;
  putBack = () => {
    setTicks(ticks);
    if (select) select.value = reason;
  };
}

function stopWaiting({ press }) {
  if (!waiting) return;
  const { button, timer } = waiting;
  waiting = undefined;
  clearTimeout(timer);
  button.classList.remove("pressed");
  if (!press) return;
  endRun();
  button.click();
}

function pressSoon(button) {
  stopWaiting({ press: false });
  button.classList.add("pressed");
  waiting = { button, timer: setTimeout(stopWaiting, WORD_GAP_MS, { press: true }) };
}

function actionOf(key, focused) {
  if ("jkx".includes(key) && !document.querySelector("[data-row]")) return null;
  if (key === "j" || key === "k") return () => moveCursor(key === "j" ? 1 : -1);
  if (key === "x") return tickCursorRow;
  if (/^\d$/.test(key)) return reasons()?.options[key] && (() => (reasons().selectedIndex = key));
  if (key === "enter" && focused.closest("a, button, summary")) return null;
  const target = targetOf(key);
  if (!target) return null;
  if (DECIDING.has(key)) return () => isTooSoon(target.form) || pressSoon(target);
  return () => (target.matches(BOXES) ? target.select() : target.click());
}

function ignoreTyping(event, { isWorthSaying }) {
  event.preventDefault();
  stopWaiting({ press: false });
  putBack?.();
  putBack = undefined;
  if (isWorthSaying) showNotice(true);
  hasTypedSinceSending = true;
  cancelQuestion();
}

// Or the Enter that ends a word would answer a question that its first letters had raised.
const cancelQuestion = () => hasTypedSinceSending && targetOf("escape")?.click();
document.addEventListener("submit", () => (hasTypedSinceSending = false));
document.addEventListener("htmx:afterSwap", cancelQuestion);

document.addEventListener("keydown", (event) => {
  const box = event.target.closest(BOXES);
  const key = event.key?.toLowerCase() ?? "";
  if (document.querySelector("dialog[open]")) return;
  if (key === "escape") {
    stopWaiting({ press: false });
    endRun();
    showNotice(false);
    return box ? box.blur() : targetOf(key)?.click();
  }
  const isPartOfText = [...key].length === 1 || ["enter", "backspace", "dead", "process"].includes(key);
  const isModified = event.ctrlKey || event.metaKey || (event.altKey && key !== "dead");
  if (box || !isPartOfText || isModified) return;

  // On many keyboards Shift is how a digit, / or ? is typed at all.
  const action = event.shiftKey && /^\p{L}/u.test(key) ? null : actionOf(key, event.target);
  const moves = key === "j" || key === "k";
  if (event.repeat && !moves) return key === " " || event.preventDefault();
  const isBrowsers = key === " " || key === "enter";
  const { isTyping, isDoubled, previous } = follow(key, { isShortcut: Boolean(action) || isBrowsers, decides: DECIDING.has(key) });
  if (isTyping) {
    // One slip of a finger should not stop the cursor.
    if (moves) action?.();
    return ignoreTyping(event, { isWorthSaying: Boolean(previous) });
  }
  // A word's first letter may have led to this page.
  if (!previous || !putBack) remember();
  if (!action) return;

  event.preventDefault();
  showNotice(false);
  // A doubled key counts once, so not at all if the first came too soon.
  if (!(isDoubled && DECIDING.has(key) && !waiting)) action();
  // No word has JX or KX in it, so that tick stands whatever is typed next.
  if (key === "x" && (previous === "j" || previous === "k")) remember();
});

document.addEventListener("pointerdown", () => {
  stopWaiting({ press: true });
  endRun();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-show-keys]")) document.getElementById("keys").showModal();
  if (target.closest("[data-back]")) history.back();
  if (target.closest("[data-print]")) print();
  if (target.closest("[data-closes]")) target.closest("dialog").close();
  const dialog = document.getElementById(target.closest("[data-opens]")?.dataset.opens);
  if (!dialog) return;
  for (const box of dialog.querySelectorAll("[data-time-zone]")) box.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  dialog.showModal();
});

// Saving a note leaves the page as it is, with its reason and ticks.
document.addEventListener("htmx:afterRequest", ({ detail, target }) => {
  if (!detail.successful || !target.matches("[data-save-note]")) return;
  const { note } = target.form.elements;
  note.value = "";
  note.blur();
});
