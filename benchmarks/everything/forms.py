"""A page's forms, as a browser would send them with the least filled in."""

from collections.abc import Iterator
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urljoin

# For a field that is required and blank.
FILLERS = {"number": "1", "url": "https://example.com/", "date": "2030-01-01"}


class Submission(NamedTuple):
    path: str
    # The name and value of the button that is pressed.
    button: str
    fields: list[tuple[str, str]]
    asks_first: bool


def submissions(path: str, page: str) -> Iterator[Submission]:
    """One for each button of each form that posts."""
    (parser := _Forms()).feed(page)
    for form, fields, buttons in parser.forms:
        for button in buttons if form.get("method") == "post" else ():
            pressed = [(button["name"], button.get("value", ""))] if "name" in button else []
            yield Submission(
                urljoin(path, button.get("formaction") or form.get("action", "")),
                "".join(map("=".join, pressed)),
                fields + pressed,
                "data-confirm" in form | button,
            )


class _Forms(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.forms: list[tuple[dict[str, str], list[tuple[str, str]], list[dict[str, str]]]] = []
        self._is_open, self._select, self._area = False, "", ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        has = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.forms.append((has, [], []))
            self._is_open = True
        if not self._is_open or "disabled" in has:
            return
        (_, fields, buttons), name, kind = self.forms[-1], has.get("name", ""), has.get("type", "")
        filler = FILLERS.get(kind, "benchmark") if "required" in has else ""
        if tag == "button" and kind != "button":
            buttons.append(has)
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in has or self._select not in dict(fields)):
            fields[:] = [each for each in fields if each[0] != self._select]
            fields.append((self._select, has.get("value", "")))
        elif tag == "textarea":
            self._area = name
            fields.append((name, filler))
        elif tag == "input" and kind in ("checkbox", "radio"):
            if "checked" in has or "required" in has:
                fields.append((name, has.get("value", "on")))
        elif tag == "input" and name and kind != "file":
            fields.append((name, has.get("value") or filler))

    def handle_data(self, data: str) -> None:
        if self._area and data.strip():
            self.forms[-1][1][-1] = self._area, data.strip()

    def handle_endtag(self, tag: str) -> None:
        self._area = ""
        self._is_open &= tag != "form"
