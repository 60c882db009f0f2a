// The notice that a form did not go through.
const KEPT = "What you entered is still here.";
const notice = () => document.getElementById("unsent");

function show(...parts) {
  clear();
  // It was about an earlier form, and would be read as about this one.
  for (const each of document.querySelectorAll(".status .success")) each.remove();
  const element = Object.assign(document.createElement("p"), { id: "unsent", className: "notice error" });
  element.setAttribute("role", "alert");
  element.append(...parts);
  document.querySelector("main").prepend(element);
  element.scrollIntoView({ block: "nearest" });
}

const link = (textContent, href, target = "") => Object.assign(document.createElement("a"), { textContent, href, target });

export const isShown = () => Boolean(notice());
export const clear = () => notice()?.remove();

export const noAnswer = () =>
  show(`The server did not answer, so this may not have been saved. ${KEPT} Check your connection and try again: it will not be done twice.`);

export const slow = () => show("The server has not answered yet. You can wait, or try again: it will not be done twice.");

export const failed = (detail) => (detail ? show(`${detail} ${KEPT}`) : noAnswer());

export function refused({ refusal, is_stale }) {
  show(refusal, ...(is_stale ? [" ", link("Reload the page", location.pathname + location.search), "."] : []));
}

export function signedOut({ other_user }, wasSending) {
  const cause = other_user ? `This browser is now signed in as ${other_user}` : "Your sign-in has ended";
  const remedy = link(other_user ? "Sign in as yourself in a new tab" : "Sign in again in a new tab", document.querySelector(".brand").href, "_blank");
  show(`${cause}${wasSending ? ", so this was not saved" : ""}. ${KEPT} `, remedy, `, then come back and ${wasSending ? "try again" : "carry on"}.`);
}
