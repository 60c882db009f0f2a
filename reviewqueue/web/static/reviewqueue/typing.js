// Tells shortcuts from words that were meant for a box. Keys with no pause between them are a run.
// Once a run has a key that is no shortcut, or goes on after one that decides, it is typing.
const PAUSE_MS = 1_000;
// Longer than the gap between two letters of a word, for all but the slowest typists.
export const WORD_GAP_MS = 400;
const NOTICE_MS = 5_000;

// It outlives the page, since a word's first letter may be one that leads to another.
let run = JSON.parse(sessionStorage.getItem("keys")) ?? {};
let hiding;

function keep(state) {
  run = state;
  sessionStorage.setItem("keys", JSON.stringify(run));
}

export const endRun = () => keep({});

// Adds a key to the run. `isShortcut` is false for one that does nothing on this page.
export function follow(key, { isShortcut, decides }) {
  const gap = Date.now() - (run.at ?? 0);
  const before = gap < PAUSE_MS ? run : {};
  const isClose = gap < WORD_GAP_MS;
  const isDoubled = isClose && key === before.key;
  const goesOn = isClose && !isDoubled && (before.decides || key === " ");
  keep({ key, decides, at: Date.now(), isTyping: before.isTyping || !isShortcut || goesOn });
  return { isTyping: run.isTyping, isDoubled, previous: before.key };
}

export function showNotice(isShown) {
  const notice = document.getElementById("typing");
  if (!notice) return;
  notice.hidden = !isShown;
  clearTimeout(hiding);
  if (isShown) hiding = setTimeout(showNotice, NOTICE_MS, false);
}
