"""Tables as plain data, so that one definition is both shown and downloaded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from html import escape
from typing import Any, NamedTuple

from django.http import Http404, HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import render
from django.utils.safestring import SafeString, mark_safe

from reviewqueue import money
from reviewqueue.reports.downloads import attachment
from reviewqueue.reports.spreadsheets import csv_text
from reviewqueue.web.parts.formats import daily, day, interval, percent
from scoring.evaluation.intervals import Estimate

NOT_KNOWN = "not known"


class Cell(NamedTuple):
    """What is shown, the exact value for a download, and the link to its drill-down."""

    text: str
    value: object = None
    link: str = ""
    note: str = ""
    is_total: bool = False

    @property
    def html(self) -> SafeString:
        text = escape(self.text)
        if self.value is None:
            text = f'<span class="muted">{text}</span>'
        elif self.link:
            text = f'<a href="{escape(self.link)}">{text}</a>'
        if self.is_total:
            text = f"<b>{text}</b>"
        return mark_safe(
            text + f' <span class="note-on">{escape(self.note)}</span>' * bool(self.note)
        )


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Table:
    id: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Row]
    # The titles of those that hold words, which are set to the left.
    text_columns: Sequence[str] = field(default=(), kw_only=True)

    @property
    def body(self) -> SafeString:
        """Built here, since a template takes ten times as long over a thousand cells."""
        tags = defaultdict[int, str](lambda: '<td class="number">')
        tags |= {self.columns.index(each): "<td>" for each in self.text_columns}
        rows = (
            f'<tr><th scope="row">{_html(first)}</th>'
            + "".join(f"{tags[place]}{_html(cell)}</td>" for place, cell in enumerate(rest, 1))
            + "</tr>"
            for first, *rest in self.rows
        )
        return mark_safe("".join(rows))

    def exact_rows(self) -> Iterator[list[object]]:
        """With the header, and after the rest a column for each that has notes."""
        rows = [
            [cell if isinstance(cell, Cell) else Cell(cell, cell) for cell in row]
            for row in self.rows
        ]
        noted = [
            place for place in range(len(self.columns)) if any(row[place].note for row in rows)
        ]
        yield [*self.columns, *(f"{self.columns[place]}, note" for place in noted)]
        for row in rows:
            yield [*(cell.value for cell in row), *(row[place].note for place in noted)]


def count_cell(count: int, link: str = "") -> Cell:
    return Cell(f"{count:,}", count, link if count else "")


def day_cell(value: date) -> Cell:
    return Cell(day(value), value.isoformat())


def daily_cell(rate: float, link: str = "") -> Cell:
    return Cell(daily(rate), rate, link if rate else "")


def share_cell(share: float | None, link: str = "") -> Cell:
    return Cell(NOT_KNOWN) if share is None else Cell(percent(share), share, link)


def rate_cell(estimate: Estimate, link: str = "") -> Cell:
    """A rate with its count and interval beside it."""
    note = "" if estimate.low is None else f"({percent(estimate.low)} to {percent(estimate.high)})"
    if estimate.value is not None:
        note = f"of {estimate.count:,} {note}"
    return share_cell(estimate.value, link)._replace(note=note)


def money_cell(units: int, currency: str, link: str = "") -> Cell:
    return Cell(money.display_rounded(units, currency), money.to_text(units), link if units else "")


def range_cell(estimate: Estimate) -> Cell:
    """A rate with its interval beside it."""
    return share_cell(estimate.value)._replace(note=interval(estimate))


def count_range_cell(estimate: Estimate) -> Cell:
    if estimate.value is None:
        return Cell(NOT_KNOWN)
    low, high = (round(end or 0) for end in (estimate.low, estimate.high))
    return count_cell(round(estimate.value))._replace(note=f"({low:,} to {high:,})" * (low != high))


def money_range_cell(estimate: Estimate, currency: str) -> Cell:
    if estimate.value is None:
        return Cell(NOT_KNOWN)
    low, high = (
        money.display_rounded(round(end or 0), currency) for end in (estimate.low, estimate.high)
    )
    return money_cell(round(estimate.value), currency)._replace(
        note=f"({low} to {high})" * (low != high)
    )


def estimate_columns(name: str) -> list[str]:
    return [name, f"{name}, low", f"{name}, high"]


def estimate_cells(estimate: Estimate, link: str = "") -> list[Cell]:
    ends = (Cell("") if end is None else share_cell(end) for end in (estimate.low, estimate.high))
    return [share_cell(estimate.value, link), *ends]


def page_or_table(
    request: HttpRequest, template: str, context: Mapping[str, Any]
) -> HttpResponseBase:
    """The page, or with `?csv=ID` that one of its tables."""
    if "csv" not in request.GET:
        return render(request, template, {**context, "downloadable": True})
    for each in context.values():
        if isinstance(each, Table) and each.id == request.GET["csv"]:
            return csv_download(each.id, each.exact_rows())
    raise Http404


def csv_download(
    name: str, rows: Iterable[Sequence[object]], delimiter: str = ","
) -> StreamingHttpResponse:
    return attachment(f"{name}.csv", "text/csv; charset=utf-8", csv_text(rows, delimiter))


def _html(cell: Cell | str) -> str:
    return escape(cell) if isinstance(cell, str) else cell.html
