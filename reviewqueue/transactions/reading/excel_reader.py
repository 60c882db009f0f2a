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
from typing import Any

import openpyxl

from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.transactions.reading.csv_reader import (
    MAX_LINES_ABOVE_HEADER,
    header_merit,
    read_csv,
)
from reviewqueue.transactions.reading.table import MAX_COLUMNS, Source, Table, quote, unmistakable

# Excel keeps fifteen digits of a number, and writes zeros for the rest.
ROUNDED_FROM = 10**15


def read_excel(source: Source, known_names: Collection[str]) -> Table:
    # In memory, since it may hold card numbers, and parsed once, since that is slow.
    packed = io.BytesIO()
    try:
        with source.open() as file, warnings.catch_warnings(action="ignore"):
            source.require_within_limit(
                sum(each.file_size for each in zipfile.ZipFile(file).infolist())
            )
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with gzip.open(packed, "wt", 1, encoding="utf-8", newline="") as text:
                csv.writer(text).writerows(_records(_sheet_with_rows(book, known_names)))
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


def _sheet_with_rows(book: Any, known_names: Collection[str]) -> Any:
    def merit(sheet: Any) -> int:
        early = islice(_records(sheet), MAX_LINES_ABOVE_HEADER + 1)
        return max((header_merit(cells, known_names) for cells in early), default=-1)

    merits = {sheet: merit(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    best = [sheet for sheet, each in merits.items() if each == max(merits.values())]
    if len(best) > 1 and merits[best[0]] >= 0:
        names = " and ".join(quote(sheet.title) for sheet in best[:2])
        raise Unreadable(
            f"The sheets {names} could each be the one. Save each as a file of its own."
        )
    return best[0]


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
