// A button with aria-keyshortcuts is pressed by its key.

// A key or click that was meant for the last alert must not decide this one unseen.
const SETTLE_MS = 400;
let shownAt = performance.now();
let submitted = false;

const isSettled = () => performance.now() - shownAt >= SETTLE_MS;

addEventListener("pageshow", () => {
  shownAt = performance.now();
  submitted = false;
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, select, [contenteditable]");
  const isModified = event.ctrlKey || event.metaKey || event.altKey || event.shiftKey;
  if (isTyping || isModified || event.repeat) return;
  const buttons = [...document.querySelectorAll("button[aria-keyshortcuts]")];
  buttons.find((button) => button.getAttribute("aria-keyshortcuts") === event.key.toLowerCase())?.click();
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches("form.verdicts")) return;
  if (submitted || !isSettled()) event.preventDefault();
  else submitted = true;
});
