// Offers the names that a rule can use. The page may be swapped in place, so nothing is kept of it.
const MOST = 8;
const box = () => document.getElementById("id_when");
const menu = () => document.getElementById("completions");

// What has been typed of a name or a list's name, and what could complete it.
function offers() {
  const known = JSON.parse(document.getElementById("known-names").textContent);
  const before = box().value.slice(0, box().selectionStart);
  const list = before.match(/\blist\(\s*"([^"]*)$/i);
  const isInQuotes = before.split('"').length % 2 === 0;
  const typed = list ? list[1] : isInQuotes ? "" : (before.match(/(?<![\p{L}\d_.`])[\p{L}_`][\p{L}\d_.]*$/u)?.[0] ?? "");
  // After a value comes a word of the language, and "an" is the start of "and".
  const rest = before.slice(0, before.length - typed.length);
  const wantsName = /(^|[(,<>=*]|\b(and|or|not))\s*$/i.test(rest);
  if (!list && !(typed && wantsName)) return { typed, names: [] };
  const names = list ? known.lists.map((name) => `${name}")`) : known.names;
  const place = (name) => name.toLowerCase().indexOf(typed.toLowerCase());
  const fitting = names.filter((name) => place(name) >= 0 && name !== typed).sort((a, b) => (place(a) > 0) - (place(b) > 0) || a.length - b.length);
  return { typed, names: fitting.slice(0, MOST) };
}

function select(option) {
  for (const each of menu().children) each.setAttribute("aria-selected", each === option);
  if (option) box().setAttribute("aria-activedescendant", option.id);
  else box().removeAttribute("aria-activedescendant");
}

function show(names) {
  const options = names.map((name, at) => Object.assign(document.createElement("li"), { id: `name-${at}`, role: "option", textContent: name }));
  menu().replaceChildren(...options);
  menu().hidden = !options.length;
  box().setAttribute("aria-controls", "completions");
  select(options[0]);
}

function take(option) {
  const end = box().selectionStart;
  box().setRangeText(option.textContent, end - offers().typed.length, end, "end");
  box().dispatchEvent(new Event("input", { bubbles: true }));
  show([]);
}

document.addEventListener("input", ({ target }) => target === box() && show(offers().names));
document.addEventListener("focusout", ({ target }) => target === box() && show([]));
document.addEventListener("click", ({ target }) => target === box() && show([]));
document.addEventListener("pointerdown", (event) => {
  if (event.target.parentElement !== menu()) return;
  event.preventDefault();
  take(event.target);
});
document.addEventListener(
  "keydown",
  (event) => {
    if (event.target !== box() || menu().hidden) return;
    const chosen = menu().querySelector("[aria-selected=true]");
    if (event.key === "ArrowDown") select(chosen.nextElementSibling ?? menu().firstElementChild);
    else if (event.key === "ArrowUp") select(chosen.previousElementSibling ?? menu().lastElementChild);
    else if (event.key === "Enter" || (event.key === "Tab" && !event.shiftKey)) take(chosen);
    else if (event.key === "Escape") show([]);
    else return /^(Arrow|Home|End)/.test(event.key) && show([]);
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
