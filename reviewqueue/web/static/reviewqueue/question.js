// A question takes the place of the page that raised it. Cancelling brings that page back as it was.
document.addEventListener("click", ({ target }) => {
  const form = target.closest("[data-cancel]")?.form;
  if (!form) return;
  const { note, reason } = form.elements;
  history.replaceState({ ...history.state, draft: { note: note.value, reason: reason.value } }, "");
  location.reload();
});

const { draft, ...rest } = history.state ?? {};
if (draft) history.replaceState(rest, "");
for (const [name, value] of Object.entries(draft ?? {})) {
  const field = document.querySelector(`[data-guarded] [name=${name}]`);
  if (!field || !value) continue;
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
