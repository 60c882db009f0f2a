// Sends every POST form, and leaves the page only once the server has answered.
// The server's half, which makes sending again safe, is submissions.py.
import { editedForms, hasTyped, markReturned, markSaved, textsOf } from "./typed.js";
import * as unsent from "./unsent.js";

const TOKEN = "csrfmiddlewaretoken";
const PATIENCE_MS = 10_000;
const DOUBLE_MS = 1_000;
const PROXY_LIMIT = "A proxy in front of the server refused this as too large. Send less, or ask whoever runs it to raise its limit.";
const user = document.body.dataset.user;

// Given by the server when a sign-in in another tab has outdated the page's own.
let freshToken;
let busyUntil = 0;
let lastShown = {};

// By attribute, since a field named `action` or `method` hides the form's property.
const setting = (name, form, button) => button?.getAttribute(`form${name}`) ?? form.getAttribute(name);
const isPost = (form, button) => setting("method", form, button)?.toLowerCase() === "post";
const isJson = (type) => type?.startsWith("application/json");
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const detailOf = (page) => page.querySelector("[data-failure]")?.textContent;

function questionFor(form, button) {
  const chosen = [...form.querySelectorAll("[data-confirm]:checked")].filter((each) => !each.defaultSelected);
  return [button, ...chosen, form].find((each) => each?.dataset.confirm)?.dataset.confirm;
}

// The second click of a double click may land on the next page, or on what the first one brought.
addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button");
    if (event.detail < 2 || button?.type !== "submit" || !button.form || !isPost(button.form, button)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// On the window, so that a page's own listeners may stop it first.
addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (event.defaultPrevented || !isPost(form, button) || form.matches("[data-download]")) return;
  event.preventDefault();
  // Before it is sent, which could take minutes and end in a closed connection with no answer.
  const tooLarge = [...form.querySelectorAll("[data-most-mb]")].find(({ files, dataset }) => files[0]?.size > dataset.mostMb * 2 ** 20);
  if (tooLarge) return unsent.refused({ refusal: `That file is too large. ${tooLarge.dataset.tooLarge}` });
  const url = new URL(setting("action", form, button) || location.href, location.href).href;
  const values = new FormData(form, button);
  const summary = JSON.stringify([url, [...values].filter(([name]) => name !== TOKEN).map(([name, value]) => [name, value.name ?? value])]);
  const now = performance.now();
  if (now < busyUntil || (summary === lastShown.summary && now < lastShown.at + DOUBLE_MS)) return;
  const question = questionFor(form, button);
  if (!question || confirm(question)) send(form, url, values, summary);
});

async function send(form, url, values, summary) {
  const texts = textsOf(form);
  const waiting = setTimeout(unsent.slow, PATIENCE_MS);
  busyUntil = performance.now() + PATIENCE_MS;
  form.setAttribute("aria-busy", "true");
  const reply = await post(url, values, form.matches("[enctype]")).catch(() => ({}));
  clearTimeout(waiting);
  form.removeAttribute("aria-busy");
  if (reply.location) return leave(form, new URL(reply.location, url), texts);
  busyUntil = 0;
  if (!reply.page) return explain(reply);
  showPage(reply.page, form, url);
  markReturned(texts);
  lastShown = { summary, at: performance.now() };
}

async function post(url, values, hasFiles) {
  const headers = { "Form-Id": values.get(TOKEN), "Form-User": user };
  const attempt = async () => {
    if (freshToken) values.set(TOKEN, freshToken);
    const response = await fetch(url, { method: "POST", headers, body: hasFiles ? values : new URLSearchParams(values) });
    if (isJson(response.headers.get("Content-Type"))) return response.json();
    const page = parse(await response.text());
    // Not whatever a proxy or a guest network answers with.
    const isOurs = page.body.hasAttribute("data-user");
    if (!isOurs && response.status === 413) return { detail: PROXY_LIMIT };
    return isOurs && !detailOf(page) ? { page } : { detail: detailOf(page) };
  };
  const reply = await attempt();
  if (!reply.token) return reply;
  freshToken = reply.token;
  return attempt();
}

function explain(reply) {
  if (reply.signed_out) unsent.signedOut(reply, true);
  else if (reply.refusal) unsent.refused(reply);
  else if (reply.token) unsent.failed("The server refused this page's form. Check that cookies are allowed, and that you are using its usual address.");
  else unsent.failed(reply.detail);
}

async function leave(form, to, texts) {
  markSaved(texts);
  unsent.clear();
  const isHere = to.pathname === location.pathname && to.search === location.search;
  if (isHere && hasTyped()) {
    // Saving one of a page's forms must not cost what is typed in another.
    const page = await fetch(to).then(async (response) => parse(await response.text()), () => null);
    if (page?.body.dataset.user === user) {
      busyUntil = 0;
      return showPage(page, form, to.href);
    }
  }
  // They will be asked whether to leave, and may stay.
  if (hasTyped()) busyUntil = 0;
  location.assign(to);
  if (isHere && to.hash) location.reload();
}

// In place, so that neither a reload nor Back ever posts again.
function showPage(page, sent, url) {
  const formsOf = (root) => [...root.querySelectorAll("main form[method=post]")];
  const before = formsOf(document);
  const kept = editedForms().filter((form) => form !== sent);
  if (url !== location.href) for (const form of formsOf(page)) form.setAttribute("action", form.getAttribute("action") || url);
  htmx.swap("main", page.querySelector("main").outerHTML, { swapStyle: "outerHTML", settleDelay: 0 });
  const after = formsOf(document);
  const alike = (forms, form) => forms.filter((each) => each.getAttribute("action") === form.getAttribute("action"));
  for (const form of kept) {
    const [was, now] = [alike(before, form), alike(after, form)];
    if (was.length === now.length) now[was.indexOf(form)].replaceWith(form);
  }
  document.title = page.title;
  history.replaceState(history.state, "");
  scrollTo(0, 0);
  document.querySelector("main [aria-invalid=true]")?.focus();
}

// htmx's requests get the same. Its page stays, so each answer starts a new submission.
const answers = new Map();
const isUnasked = ({ verb, elt }) => verb !== "post" || /\b(every|load)\b/.test(elt.getAttribute("hx-trigger") ?? "");
const retrying = new WeakSet();

document.addEventListener("htmx:configRequest", ({ detail: { verb, path, headers, formData } }) => {
  headers["Form-User"] = user;
  if (verb !== "post") return;
  headers["Form-Id"] = `${formData.get(TOKEN)} ${answers.get(path) ?? 0}`;
  if (freshToken) formData.set(TOKEN, freshToken);
});

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, requestConfig: request } = event.detail;
  const isRetry = retrying.delete(request.elt);
  if (xhr.status >= 400) return isUnasked(request) || unsent.failed(detailOf(parse(xhr.responseText)));
  if (!isJson(xhr.getResponseHeader("Content-Type"))) {
    answers.set(request.path, (answers.get(request.path) ?? 0) + 1);
    return isUnasked(request) || unsent.clear();
  }
  event.preventDefault();
  const reply = JSON.parse(xhr.responseText);
  if (reply.token && !isRetry) {
    freshToken = reply.token;
    retrying.add(request.elt);
    htmx.ajax("post", request.path, { source: request.elt });
  } else if (!isUnasked(request)) explain(reply);
  else if (reply.signed_out && !unsent.isShown()) {
    if (editedForms().length) unsent.signedOut(reply, false);
    else location.reload();
  }
});

document.addEventListener("htmx:sendError", ({ detail }) => isUnasked(detail.requestConfig) || unsent.noAnswer());

// A click is lost if its button is replaced while it is held down. The next poll will do.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.requestConfig.verb === "get" && detail.target.querySelector("button:active, a:active")) detail.shouldSwap = false;
});

function proposeZone() {
  const list = document.querySelector("[data-propose-zone]");
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (list && [...list.options].some(({ value }) => value === zone)) list.value = zone;
  list?.removeAttribute("data-propose-zone");
}

proposeZone();
document.addEventListener("htmx:afterSwap", proposeZone);
