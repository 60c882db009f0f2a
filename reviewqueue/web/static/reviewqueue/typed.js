// What has been entered on the page and not yet saved.
const TEXT = "textarea, input:not([type=hidden], [type=checkbox], [type=radio], [type=password])";
// For each box that has been typed in, the text that would be no loss.
const saved = new WeakMap();

const within = (root, selector) => [...root.querySelectorAll(selector)];
const postForms = () => within(document, "main form[method=post]:not([data-saves-nothing])");
const typedIn = (form) => within(form, TEXT).filter((box) => saved.has(box) && box.value !== saved.get(box));

function isChosen(form) {
  return (
    within(form, "[type=checkbox], [type=radio]").some((box) => box.checked !== box.defaultChecked) ||
    within(form, "select").some((select) => select.selectedIndex !== Math.max([...select.options].findIndex((each) => each.defaultSelected), 0))
  );
}

export const hasTyped = () => postForms().some((form) => typedIn(form).length);
export const editedForms = () => postForms().filter((form) => typedIn(form).length || isChosen(form));

// What a form holds as it is sent, since more may be typed before the answer comes.
export const textsOf = (form) => typedIn(form).map((box) => [box, box.value]);

export function markSaved(texts) {
  for (const [box, text] of texts) saved.set(box, text);
}

// Text that comes back in a preview, or beside an error, has still not been saved.
export function markReturned(texts) {
  for (const box of postForms().flatMap((form) => within(form, TEXT))) {
    if (texts.some(([sent, text]) => text && sent.name === box.name && text === box.value)) saved.set(box, "");
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.matches(TEXT) && !saved.has(target)) saved.set(target, target.defaultValue);
});

addEventListener("beforeunload", (event) => document.body.dataset.user && hasTyped() && event.preventDefault());

// After Back, restored values would sit beside rows and previews that they no longer belong to.
function restoreNothing() {
  for (const form of document.forms) form.setAttribute("autocomplete", "off");
}
restoreNothing();
document.addEventListener("htmx:afterSwap", restoreNothing);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
