"""What every reader produces: columns of text, in chunks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reviewqueue.errors import TooLarge, Unreadable
from reviewqueue.transactions.cards import mask_long_numbers

MAX_COLUMNS = 500
MAX_NAME_LENGTH = 200
MAX_VALUE_LENGTH = 4_000
# PostgreSQL cannot store these, so SQLite is not given them either.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Problem(NamedTuple):
    row: int
    field: str
    code: str
    message: str


class BadValue(Exception):
    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


@dataclass
class Chunk:
    """Rows that have the right shape, and the problems of those that do not.

    A cell is text, blank where there is no value. `rows` numbers them from 1 within the source.
    """

    rows: list[int]
    columns: dict[str, Sequence[str]]
    problems: list[Problem]
    # For each column, the positions of cells that were JSON strings and so are never numbers.
    quoted: dict[str, set[int]] = field(default_factory=dict)
    # And of the blank cells that were an explicit JSON null.
    nulls: dict[str, set[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """A source that has been read to its end once, so it will not fail half-way through."""

    names: list[str]
    length: int
    chunks: Callable[[], Iterator[Chunk]]
    decimal_comma: bool = False
    # Without one, as in JSON, a missing field is each row's fault and not the table's.
    has_header: bool = True


def normal_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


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
