"""Reading CSV."""

import csv
import io
import itertools
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import IO, cast

from reviewqueue.database import chunked
from reviewqueue.errors import TooLarge, Unreadable
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.reading.table import (
    MAX_VALUE_LENGTH,
    Chunk,
    Problem,
    Table,
    cell_problem,
    check_names,
    normal_name,
    quote,
)

DELIMITERS = ",;\t|"
MAX_LINES_ABOVE_HEADER = 20
MAX_LINE_LENGTH = 4 * 1024 * 1024

Opener = Callable[[], IO[bytes] | io.BufferedIOBase]

# A long cell should cost its row, not the whole file.
csv.field_size_limit(MAX_LINE_LENGTH)


def read_csv(opener: Opener, known_names: Collection[str], *, max_rows: int | None = None) -> Table:
    """Read a table whose header is the early line with the most of `known_names` in it."""
    with _lines(opener) as lines:
        skip, delimiter, header = _find_header(lines, known_names)
    names = _column_names(header)

    def records() -> Iterator[list[str]]:
        with _lines(opener) as lines:
            reader = csv.reader(
                itertools.islice(lines, skip, None),
                delimiter=delimiter,
                skipinitialspace=True,
                strict=True,
            )
            start = skip + 1
            try:
                for record in reader:
                    if any(map(str.strip, record)):
                        yield record
                    start = skip + reader.line_num + 1
            except csv.Error as error:
                raise Unreadable(
                    f"The row that starts on line {start} is not valid CSV ({error}). "
                    "Look for a quotation mark that is not closed."
                ) from None

    def chunks() -> Iterator[Chunk]:
        for numbered in chunked(enumerate(itertools.islice(records(), 1, None), start=1)):
            yield _chunk(names, numbered)

    length = sum(1 for _ in itertools.islice(records(), 1, max_rows and max_rows + 2))
    if max_rows and length > max_rows:
        raise TooLarge(f"There are more than {max_rows:,} rows. Send them in smaller batches.")
    return Table(names, length, chunks, decimal_comma=delimiter == ";")


@contextmanager
def _lines(opener: Opener) -> Iterator[Iterator[str]]:
    def bounded(text: IO[str]) -> Iterator[str]:
        while line := text.readline(MAX_LINE_LENGTH):
            if len(line) == MAX_LINE_LENGTH:
                raise TooLarge(f"A line is longer than {MAX_LINE_LENGTH:,} characters.")
            yield line

    try:
        with io.TextIOWrapper(cast(IO[bytes], opener()), encoding="utf-8-sig", newline="") as text:
            yield bounded(text)
    except UnicodeDecodeError:
        raise Unreadable('This is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"The file cannot be read: {error}.") from None


def _find_header(lines: Iterator[str], known_names: Collection[str]) -> tuple[int, str, list[str]]:
    readings = [
        (skip, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for skip, line in enumerate(itertools.islice(lines, MAX_LINES_ABOVE_HEADER + 1))
        for delimiter in DELIMITERS
        if line.strip()
    ]
    if not readings:
        raise Unreadable("There is nothing to read: no header and no rows.")

    def merit(reading: tuple[int, str, list[str]]) -> tuple[int, int, int]:
        skip, _, cells = reading
        return len({normal_name(cell) for cell in cells} & set(known_names)), -skip, len(cells)

    return max(readings, key=merit)


def _column_names(header: list[str]) -> list[str]:
    names = [
        mask_card_numbers(cell.strip()) or f"column {position}"
        for position, cell in enumerate(header, start=1)
    ]
    check_names(names)
    name, count = Counter(map(normal_name, names)).most_common(1)[0]
    if count > 1:
        raise Unreadable(f"The header has {count} columns named {quote(name)}.")
    return names


def _chunk(names: list[str], numbered: list[tuple[int, list[str]]]) -> Chunk:
    rows, records, problems = [], [], []
    width = len(names)
    for row, record in numbered:
        if len(record) < width or any(map(str.strip, record[width:])):
            message = f"The row has {len(record)} values, and the header has {width}."
            problems.append(Problem(row, "", "shape", message))
            continue
        joined = "".join(record)
        if len(joined) > MAX_VALUE_LENGTH or "\x00" in joined:
            found = list(filter(None, map(cell_problem, itertools.repeat(row), names, record)))
            if found:
                problems += found
                continue
        rows.append(row)
        records.append(record)
    columns = zip(*records, strict=False) if records else itertools.repeat(())
    return Chunk(rows, dict(zip(names, columns, strict=False)), problems)
