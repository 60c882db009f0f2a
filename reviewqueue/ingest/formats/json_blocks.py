"""Rows of JSON as columns of their values, and the table that those make."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

from reviewqueue.ingest.cells import Cells
from reviewqueue.ingest.table import (
    MAX_VALUE_LENGTH,
    UNSTORABLE,
    Chunk,
    Problem,
    Table,
    cell_problem,
    check_names,
)
from reviewqueue.transactions.cards import mask_card_numbers

# Marks a column that came from a row's "attributes", and so is never taken for a field.
NESTED = "attributes."


class Block(NamedTuple):
    """A chunk's worth of rows. Values are as `parse_rows` gives them, or `Cells` of numbers."""

    rows: list[int]
    # In the order that they first appear.
    names: list[str]
    # What a row lacks is blank. Made when asked, since sparse rows take far more room this way.
    columns: Callable[[], dict[str, Sequence[Any]]]
    # One for each of the other rows.
    problems: list[Problem]


def table_of(blocks: Callable[[], Iterable[Block]]) -> Table:
    sent_names: dict[str, None] = {}
    length = 0
    for block in blocks():
        length += len(block.rows) + len(block.problems)
        sent_names |= dict.fromkeys(block.names)
        check_names(list(sent_names))
    names = {name: mask_card_numbers(name) for name in sent_names}

    def chunks() -> Iterator[Chunk]:
        return (_chunk(names, block) for block in blocks())

    return Table(list(names.values()), length, chunks, has_header=False, has_types=True)


def _chunk(names: dict[str, str], block: Block) -> Chunk:
    rows, columns, problems = block.rows, block.columns(), list(block.problems)
    sent = {name: columns.get(name) or [""] * len(rows) for name in names}
    kinds: dict[str, set[type]] = {
        name: {bytes} if isinstance(values, Cells) else set(map(type, values))
        for name, values in sent.items()
    }
    cells = {name: _cells(values, kinds[name]) for name, values in sent.items()}
    for name in names:
        if _may_have_problems(cells[name], kinds[name]):
            found = map(_value_problem, rows, repeat(names[name]), sent[name])
            problems += filter(None, found)
    problems.sort(key=lambda problem: problem.row)
    bad = {problem.row for problem in problems}
    is_good = [row not in bad for row in rows]
    chunk = Chunk(list(compress(rows, is_good)), {}, problems)
    for place, row in enumerate(rows if bad else ()):
        if row in bad:
            chunk.misshapen[row] = [cells[name][place] for name in names]
    for sent_name, name in names.items():
        values, texts, kind = sent[sent_name], cells[sent_name], kinds[sent_name]
        if bad:
            values, texts = list(compress(values, is_good)), list(compress(texts, is_good))
        chunk.columns[name] = texts
        if kind == {str}:
            chunk.quoted[name] = range(len(values))
        elif str in kind:
            chunk.quoted[name] = {at for at, value in enumerate(values) if type(value) is str}
    return chunk


def _cells(values: Sequence[Any], kinds: set[type]) -> Sequence[str]:
    if isinstance(values, Cells) or kinds == {str}:
        return values
    return list(map(bytes.decode if kinds == {bytes} else _text, values))


def _may_have_problems(cells: Sequence[str], kinds: set[type]) -> bool:
    if isinstance(cells, Cells):
        return False
    is_long = max(map(len, cells), default=0) > MAX_VALUE_LENGTH
    return is_long or bool(kinds & {list, dict} or UNSTORABLE.search("".join(cells)))


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool):
        return json.dumps(value)
    return value if isinstance(value, str) else ""


def _value_problem(row: int, name: str, value: Any) -> Problem | None:
    if isinstance(value, list | dict):
        return Problem(row, name, "invalid", "Must be text, a number, true, false or null.")
    return cell_problem(row, name, _text(value))
