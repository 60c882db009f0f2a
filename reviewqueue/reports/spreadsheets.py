"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from reviewqueue.database.chunks import chunked

# Its quote is never closed, so a program that reads the file fails too.
CUT_SHORT = '"INCOMPLETE: this file failed part-way, and rows are missing. Download it again.\n'
_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)(\s*[-=+@\uff0b\uff0d\uff1d\uff20]|[\t\r\n])")


def csv_text(rows: Iterable[Sequence[object]], delimiter: str = ",") -> Iterator[str]:
    """A piece for every few thousand rows."""
    has_begun = False
    try:
        for some in chunked(rows):
            text = io.StringIO()
            writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
            writer.writerows(map(_cell, row) for row in some)
            yield text.getvalue()
            has_begun = True
    except Exception:
        # A proxy or a pipe may hide that the stream broke off.
        if has_begun:
            yield CUT_SHORT
        raise


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    # A leading apostrophe stops a spreadsheet from running the text as a formula.
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
