"""What every reader produces: columns of text, in chunks."""

import io
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, repeat
from typing import IO, Any, NamedTuple, cast

import charset_normalizer

from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.errors import TooLarge, Unreadable
from reviewqueue.ingest.cells import SEPARATOR, split_lines
from reviewqueue.transactions.attributes import normal_name as normal_name
from reviewqueue.transactions.cards import mask_card_numbers, mask_long_numbers

MAX_COLUMNS = 500
MAX_NAME_LENGTH = 200
MAX_VALUE_LENGTH = 4_000
MAX_LINE_LENGTH = 4 * 2**20
# PostgreSQL cannot store these, so SQLite is not given them either.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

# Checked rows, by the fields of a `Payment`.
Columns = dict[str, Sequence[Any]]


class Problem(NamedTuple):
    row: int
    field: str
    code: str
    message: str


class BadValue(Exception):
    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Source:
    """Bytes that can be read more than once, and the limits on what they unzip to and hold."""

    name: str
    opener: Callable[[], IO[bytes] | io.BufferedIOBase]
    most_bytes: int | None = None
    most_rows: int | None = None

    def open(self) -> IO[bytes]:
        return cast(IO[bytes], self.opener())

    @contextmanager
    def reading(self) -> Iterator[IO[bytes]]:
        try:
            with self.open() as file:
                yield file
        except UnicodeDecodeError:
            raise _not_text() from None
        except (OSError, EOFError, zlib.error) as error:
            raise Unreadable(f"The file cannot be read: {error}.") from None

    @cached_property
    def encoding(self) -> str:
        with self.reading() as file:
            # A file may be too large to hold, and ASCII is alike in them all.
            blocks = iter(lambda: file.read(2**16) + file.readline(MAX_LINE_LENGTH), b"")
            sample = next((each for each in blocks if not each.isascii()), b"")
        # A line of UTF-16 may end in the middle of a pair of bytes.
        sample += b" " * (len(sample) % 2)
        matches = charset_normalizer.from_bytes(
            sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        # Not its best, which takes a column of euro signs in UTF-8 for Windows-1252.
        valid = {name for each in matches for name in each.could_be_from_charset}
        if not (found := min(valid, key=_ENCODINGS.index, default=None)):
            raise _not_text()
        return found.replace("utf_8", "utf_8_sig")

    def lines(self) -> Iterator[str]:
        with self.reading() as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
            while line := text.readline(MAX_LINE_LENGTH):
                if len(line) == MAX_LINE_LENGTH:
                    raise TooLarge(f"A line is longer than {MAX_LINE_LENGTH:,} characters.")
                yield line

    def require_within_limit(self, unzipped_bytes: int) -> None:
        if self.most_bytes and unzipped_bytes > self.most_bytes:
            raise TooLarge(
                f"Unzipped, it is over {self.most_bytes // 2**20:,} MB. Send it in parts."
            )

    def require_few_enough(self, rows: int) -> None:
        if self.most_rows and rows > self.most_rows:
            raise TooLarge(
                f"There are more than {self.most_rows:,} rows. Send them in smaller batches."
            )


@dataclass
class Chunk:
    """Rows that have the right shape, and the problems of those that do not.

    A cell is text, blank where there is no value. `rows` numbers them from 1 within the source.
    """

    rows: list[int]
    columns: dict[str, Sequence[str]]
    problems: list[Problem]
    # For each column, the positions of cells that were JSON strings and so are never numbers.
    quoted: dict[str, Collection[int]] = field(default_factory=dict)
    # The cells of the other rows, by row number.
    misshapen: dict[int, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """A source that has been read to its end once, so it will not fail half-way through."""

    names: list[str]
    length: int
    chunks: Callable[[], Iterator[Chunk]]
    # The mark of a place where the comma is for decimals.
    has_semicolons: bool = False
    # Without one, as in JSON, a missing field is each row's fault and not the table's.
    has_header: bool = True
    # Its numbers are spelled by the reader, with a point, whatever the sender's way.
    has_types: bool = False
    # Rows of a larger file, without whatever in that showed how it writes numbers.
    is_excerpt: bool = False
    # What it had besides these rows, such as footers: how many, by what they were.
    left_out: dict[str, int] = field(default_factory=dict)
    # A workbook's sheets, this one first.
    sheets: tuple[str, ...] = ()

    @property
    def may_group_by_points(self) -> bool:
        """Whether there is any cause to think that 1.234 is over a thousand."""
        return self.has_semicolons or self.is_excerpt


def _not_text() -> Unreadable:
    return Unreadable('This is not text in one encoding. Save it as "CSV UTF-8", or as .xlsx.')


def unmistakable(number: str) -> str:
    """A typed number, spelled so that its point cannot be taken for a thousands mark."""
    return number + "0" * (number[-4:-3] == ".")


def quote(text: str) -> str:
    """The sender's text, made safe to repeat in a message."""
    shown = mask_long_numbers(text[:MAX_NAME_LENGTH])
    return repr(shown if len(shown) <= 40 else shown[:40] + "…")


def check_names(names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise TooLarge(f"There are more than {MAX_COLUMNS} columns, which is the limit.")
    for name in names:
        if len(name) > MAX_NAME_LENGTH or UNSTORABLE.search(name):
            raise Unreadable(
                f"The column name {quote(name)} is not text, or is over {MAX_NAME_LENGTH} long."
            )


def cell_problem(row: int, name: str, cell: str) -> Problem | None:
    if len(cell) > MAX_VALUE_LENGTH:
        return Problem(row, name, "too_long", f"Longer than {MAX_VALUE_LENGTH:,} characters.")
    if UNSTORABLE.search(cell):
        return Problem(row, name, "invalid", "Holds a NUL or half of a surrogate pair.")
    return None


def column_names(header: Sequence[str]) -> list[str]:
    names = [
        mask_card_numbers(cell.strip()) or f"column {position}"
        for position, cell in enumerate(header, start=1)
    ]
    check_names(names)
    for name, count in Counter(map(normal_name, names)).most_common(1):
        if count > 1:
            raise Unreadable(f"The header has {count} columns named {quote(name)}.")
    return names


def chunks_of_records(names: list[str], records: Iterable[Sequence[str]]) -> Iterator[Chunk]:
    numbered = enumerate(records, start=1)
    while (chunk := _chunk(names, islice(numbered, INGEST_ROWS))).rows or chunk.problems:
        yield chunk


def _chunk(names: list[str], numbered: Iterable[tuple[int, Sequence[str]]]) -> Chunk:
    chunk, lines, width = Chunk([], {}, []), [], len(names)
    for row, record in numbered:
        found, line = [], SEPARATOR.join(record[:width])
        if len(record) < width or any(map(str.strip, record[width:])):
            message = f"The header has {width} columns, and this row has {len(record)}."
            found = [Problem(row, "", "shape", message)]
        elif len(line) > MAX_VALUE_LENGTH or line.count(SEPARATOR) >= width:
            found = list(filter(None, map(cell_problem, repeat(row), names, record)))
        if found:
            chunk.problems += found
            chunk.misshapen[row] = record
        else:
            chunk.rows.append(row)
            lines.append(line)
    chunk.columns = dict(zip(names, split_lines(lines, width), strict=True))
    return chunk
