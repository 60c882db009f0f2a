// The cursor, the ticks and the new arrivals of a list of alerts.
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

function showTicks() {
  const count = ticks().filter((tick) => tick.checked).length;
  for (const element of all("[data-tick-count]")) element.textContent = count;
  for (const element of all("[data-needs-ticks]")) element.hidden = element.disabled = count === 0;
  for (const box of all("[data-tick-all]")) box.checked = count > 0 && ticks().every((tick) => tick.checked || tick.closest("[data-arrivals]"));
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    // Not those that have only just arrived, which nobody has seen.
    for (const tick of ticks()) tick.checked = target.checked && !tick.closest("[data-arrivals]");
  }
  showTicks();
});

// A browser may restore ticks when it returns to a page.
addEventListener("pageshow", showTicks);

document.addEventListener("htmx:afterSettle", () => {
  const count = all("[data-arrivals] [data-row]").length;
  if (!count) return;
  const link = document.getElementById("new-alerts");
  link.textContent = `${count} new at the foot of the list. Put in order`;
  link.hidden = document.querySelector("[data-list]").hidden = false;
  document.querySelector("[data-when-empty]")?.remove();
});
