// A question takes the place of the page that raised it. Cancelling, or a reload, brings that page
// back with its note and reason.
import { isReturn } from "./lists.js";

const STORED = `draft ${location.pathname}${location.search}`;

document.addEventListener("htmx:afterSwap", () => {
  const { note, reason } = document.getElementById("question")?.elements ?? {};
  if (note) sessionStorage.setItem(STORED, JSON.stringify({ note: note.value, reason: reason.value }));
});
document.addEventListener("submit", ({ target }) => target.matches("#question") && sessionStorage.removeItem(STORED));
document.addEventListener("click", ({ target }) => target.closest("[data-cancel]") && location.reload());

const draft = (isReturn && JSON.parse(sessionStorage.getItem(STORED))) || {};
sessionStorage.removeItem(STORED);
for (const [name, value] of Object.entries(draft)) {
  const field = document.querySelector(`[data-guarded] [name=${name}]`);
  if (!field || !value) continue;
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
