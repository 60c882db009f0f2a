// The cursor, the ticks and the new arrivals of a list of alerts.
const STORED = `ticks ${location.pathname}${location.search}`;
export const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
const all = (selector) => [...document.querySelectorAll(selector)];
const ticks = () => all("[data-row] input[type=checkbox]");
const cursorRow = () => document.activeElement.closest("[data-row]");

export function moveCursor(step) {
  const rows = all("[data-row]");
  const next = rows[Math.max(rows.indexOf(cursorRow()) + step, 0)];
  next?.querySelector("a").focus();
}

export function tickCursorRow() {
  cursorRow()?.querySelector("input[type=checkbox]")?.click();
}

// Sent with a verdict once "tick all" has been used, so that the server asks first.
const allFlag = () => document.querySelector("input[name=ticked_all]");

// By value, which names the alert and the verdict that it had. Never by place, since rows move.
export const ticked = () => ({
  values: ticks().filter((tick) => tick.checked).map((tick) => tick.value),
  byAll: allFlag()?.disabled === false,
});

export function setTicks({ values, byAll }) {
  if (!allFlag()) return;
  for (const tick of ticks()) tick.checked = values.includes(tick.value);
  allFlag().disabled = !byAll;
  showTicks();
}

function showTicks() {
  if (!allFlag()) return;
  const count = ticked().values.length;
  if (!count) allFlag().disabled = true;
  for (const element of all("[data-tick-count]")) element.textContent = count;
  for (const element of all("[data-needs-ticks]")) element.hidden = element.disabled = count === 0;
  for (const box of all("[data-tick-all]")) box.checked = count > 0 && ticks().every((tick) => tick.checked || tick.closest("[data-arrivals]"));
  if (count) sessionStorage.setItem(STORED, JSON.stringify(ticked()));
  else sessionStorage.removeItem(STORED);
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    // Not those that have only just arrived, which nobody has seen.
    const seen = ticks().filter((tick) => target.checked && !tick.closest("[data-arrivals]"));
    setTicks({ values: seen.map((tick) => tick.value), byAll: true });
  } else if (target.matches("[data-row] input")) showTicks();
});

// After Back or a reload, the same alerts are ticked, but for any that have changed.
function restoreTicks() {
  const before = (isReturn && JSON.parse(sessionStorage.getItem(STORED))) || { values: [] };
  setTicks(before);
  const lost = before.values.length - ticked().values.length;
  const notice = document.querySelector("[data-lost-ticks]");
  if (!lost || !notice) return;
  notice.textContent = `${lost} that you had ticked ${lost === 1 ? "has" : "have"} since been answered or left this page, and ${lost === 1 ? "is" : "are"} no longer ticked.`;
  notice.hidden = false;
}
restoreTicks();

document.addEventListener("htmx:afterSwap", showTicks);

document.addEventListener("htmx:afterSettle", () => {
  const count = all("[data-arrivals] [data-row]").length;
  if (!count) return;
  const link = document.getElementById("new-alerts");
  link.textContent = `${count} new at the foot of the list. Put in order`;
  link.hidden = document.querySelector("[data-list]").hidden = false;
  document.querySelector("[data-when-empty]")?.remove();
});
