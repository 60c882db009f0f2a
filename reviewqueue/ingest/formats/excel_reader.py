"""Reading an Excel workbook, by way of the CSV that it would be if nothing were lost in saving."""

import csv
import gzip
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import date, time
from itertools import islice
from typing import Any, NamedTuple

import openpyxl

from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.ingest.formats.csv_reader import (
    DATE_OR_AMOUNT,
    MAX_LINES_ABOVE_HEADER,
    header_merit,
    read_csv,
)
from reviewqueue.ingest.formats.excel_formulas import require_formula_values
from reviewqueue.ingest.layouts.guesses import guess_fields
from reviewqueue.ingest.table import (
    MAX_COLUMNS,
    Source,
    Table,
    normal_name,
    quote,
    unmistakable,
)

# Excel keeps fifteen digits of a number, and writes zeros for the rest.
ROUNDED_FROM = 10**15


def read_excel(source: Source, known_names: Collection[str]) -> Table:
    # In memory, since it may hold card numbers, and parsed once, since that is slow.
    packed = io.BytesIO()
    try:
        with source.open() as file, warnings.catch_warnings(action="ignore"):
            archive = zipfile.ZipFile(file)
            source.require_within_limit(sum(each.file_size for each in archive.infolist()))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = _sheet_with_rows(book, known_names)
            require_formula_values(archive, sheet.title)
            with gzip.open(packed, "wt", 1, encoding="utf-8", newline="") as text:
                csv.writer(text).writerows(_records(sheet))
    except Refusal:
        raise
    except Exception as error:
        # openpyxl has no one error for a damaged workbook.
        raise Unreadable(
            "This is not an Excel workbook, or it is damaged or has a password."
        ) from error
    content = packed.getvalue()
    unpacked = Source(source.name, lambda: gzip.GzipFile(fileobj=io.BytesIO(content)))
    return replace(read_csv(unpacked, known_names, delimiters=","), has_types=True)


class _Heading(NamedTuple):
    """The early row of a sheet that is most like a header."""

    merit: int
    names: list[str]
    has_rows_below: bool


def _sheet_with_rows(book: Any, known_names: Collection[str]) -> Any:
    visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    headings = {sheet: _heading(sheet, known_names) for sheet in visible}
    best = max(headings, key=lambda sheet: headings[sheet].merit)
    for sheet, heading in headings.items():
        if sheet is not best and _may_hold_more(heading, headings[best]):
            raise Unreadable(
                f"The sheets {quote(best.title)} and {quote(sheet.title)} may both hold rows, "
                "and only one sheet is read. Save each as a file of its own."
            )
    return best


def _heading(sheet: Any, known_names: Collection[str]) -> _Heading:
    early = list(islice(_records(sheet), MAX_LINES_ABOVE_HEADER + 2))
    headings = (
        _Heading(header_merit(cells, known_names), list(map(normal_name, cells)), bool(early[at:]))
        for at, cells in enumerate(early[: MAX_LINES_ABOVE_HEADER + 1], start=1)
    )
    return max(headings, key=lambda each: each.merit, default=_Heading(-1, [], False))


def _may_hold_more(other: _Heading, best: _Heading) -> bool:
    """Whether leaving this sheet out might lose rows like the best one's."""
    if len(other.names) == len(best.names) and any(map(DATE_OR_AMOUNT.fullmatch, other.names)):
        return True
    names = {name: name for name in other.names if name}
    shared = len(names.keys() & set(best.names))
    has_fields = {"id", "occurred_at", "amount"} <= names.keys() | guess_fields(names, {}).keys()
    is_alike = (shared > 1 and 2 * shared > len(names)) or 3 * other.merit >= 2 * best.merit
    return other.has_rows_below and (has_fields or is_alike)


def _records(sheet: Any) -> Iterator[list[str]]:
    """Rows that have any value, each at least as wide as the widest before it."""
    # Some programs write the wrong size, and rows past it would be left out.
    sheet.reset_dimensions()
    width = 0
    for row in sheet.iter_rows():
        cells = [_text(cell) for cell in row[: MAX_COLUMNS + 1]]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            width = max(width, len(cells))
            yield cells + [""] * (width - len(cells))


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date | time):
        return value.isoformat()
    if not isinstance(value, int | float):
        return str(value)
    if abs(value) >= ROUNDED_FROM:
        return f"{value:.14E}"
    if value % 1 == 0:
        # An id may be a number that is only shown with its leading zeros.
        shown = cell.number_format
        return str(int(value)).zfill(len(shown) if re.fullmatch("0+", shown) else 0)
    return unmistakable(f"{value:.15g}")
