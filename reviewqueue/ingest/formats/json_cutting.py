"""Cutting rows of JSON into columns, without making an object for each number.

That is twice as quick as parsing them, but needs strict JSON whose rows are all objects. For
anything else it gives None, and parsing says what is wrong and in which row.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import DecodeError, Raw, ValidationError
from msgspec.json import Decoder
from msgspec.structs import astuple

from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.errors import Refusal
from reviewqueue.ingest.cells import SEPARATOR, Cells, buffers_of
from reviewqueue.ingest.formats.json_blocks import NESTED, Block
from reviewqueue.ingest.formats.json_values import parse_rows
from reviewqueue.ingest.table import MAX_VALUE_LENGTH, check_names
from reviewqueue.transactions.json_objects import are_plain, object_decoder
from scoring.arrays import Ints

Members = dict[str, Raw]
Names = tuple[str, ...]

_DOCUMENT = Decoder(list[Members] | dict[str, list[Members]])
_ROW, _ATTRIBUTES = Decoder(Members), Decoder(Members | None)
_FAULTS = (DecodeError, RecursionError, Refusal, UnicodeError)
_BLANK, _NULL = b'""', Raw(b"null")


def cut_document(content: bytes, key: str, most_rows: int | None) -> list[Block] | None:
    """Of a list of rows, alone or as an object's only member."""
    with suppress(*_FAULTS):
        document = _DOCUMENT.decode(content)
        rows = document.get(key) if isinstance(document, dict) else document
        if not rows or (most_rows and len(rows) > most_rows):
            return None
        starts = range(0, len(rows), INGEST_ROWS)
        cuts = [_Cut(rows[start : start + INGEST_ROWS]) for start in starts]
        if (rows is not document) + sum(cut.colons for cut in cuts) == _colons(content):
            return [cut.block(start + 1) for cut, start in zip(cuts, starts, strict=True)]
    return None


def cut_lines(lines: list[str], first_row: int) -> Block | None:
    with suppress(*_FAULTS):
        cut = _Cut(list(map(_ROW.decode, lines)))
        if cut.colons == sum(line.count(":") for line in lines):
            return cut.block(first_row)
    return None


class _Cut:
    """The text of every value of some rows, in one array.

    Of a key that is given twice, the decoder keeps the last without a word. That shows as the
    source having more colons than these values and their keys account for, which is `colons`.
    """

    def __init__(self, rows: list[Members]) -> None:
        self._shapes: dict[tuple[Names, Names], int] = {}
        self._shape_of_row, lines, members = [], [], sum(map(len, rows))
        join, attributes = SEPARATOR.encode().join, _attribute_cutter(rows[0])
        for own in rows:
            names, values = attributes(own.pop("attributes", _NULL))
            members += len(names)
            shape = tuple(own), names
            self._shape_of_row.append(self._shapes.setdefault(shape, len(self._shapes)))
            lines.append(join([*own.values(), *values]) or _BLANK)
        split = pc.split_pattern(pa.array([*lines, _BLANK], pa.binary()), SEPARATOR)
        self._texts, self._row_starts = split.values, split.offsets.to_numpy()[: len(rows)]
        self.colons = members + _colons(buffers_of(self._texts)[0])

    def block(self, first_row: int) -> Block:
        """All but the numbers are parsed now, so that making the columns cannot fail."""
        shapes = [[*own, *(NESTED + name for name in nested)] for own, nested in self._shapes]
        names = list(dict.fromkeys(chain.from_iterable(shapes)))
        check_names(names)
        characters, bounds = buffers_of(self._texts)
        firsts = characters.take(bounds[:-1])
        is_number = (firsts >= ord("-")) & (firsts <= ord("9"))
        is_number &= np.diff(bounds) <= MAX_VALUE_LENGTH
        others = np.flatnonzero(~is_number)
        listed = b"[%b]" % b",".join(self._texts.take(others).to_pylist())
        parsed = np.fromiter(parse_rows(listed), object)

        def column(places: Ints) -> Sequence[Any]:
            if (numbers := is_number.take(places)).all():
                return Cells(self._texts.take(places).view(pa.string()))
            values = parsed.take(others.searchsorted(places))
            values[numbers] = np.fromiter(self._texts.take(places[numbers]).to_pylist(), object)
            return list(values.tolist())

        def columns() -> dict[str, Sequence[Any]]:
            return {name: column(places) for name, places in self._places(names, shapes)}

        return Block(list(range(first_row, first_row + len(self._row_starts))), names, columns, [])

    def _places(self, names: list[str], shapes: list[list[str]]) -> Iterator[tuple[str, Ints]]:
        """Where each row's value for each name is. For a row with none, that is the last text."""
        in_shapes = {name: np.full(len(shapes), -1) for name in names}
        for number, shape in enumerate(shapes):
            for place, name in enumerate(shape):
                in_shapes[name][number] = place
        shape_of_row = np.array(self._shape_of_row)
        for name, in_shape in in_shapes.items():
            in_row = in_shape.take(shape_of_row)
            yield name, np.where(in_row < 0, len(self._texts) - 1, self._row_starts + in_row)


def _attribute_cutter(example: Members) -> Callable[[Raw], tuple[Names, Iterable[Raw]]]:
    """Most rows have the names that the example has, and need no dictionary of them."""

    def any_names(text: Raw) -> tuple[Names, Iterable[Raw]]:
        members = _ATTRIBUTES.decode(text) or {}
        return tuple(members), members.values()

    def usual_names(text: Raw) -> tuple[Names, Iterable[Raw]]:
        try:
            return usual, astuple(decode(text))
        except ValidationError:
            return any_names(text)

    usual, _ = any_names(example.get("attributes", _NULL))
    check_names(usual)
    if not usual or not are_plain(usual):
        return any_names
    decode = object_decoder(tuple((name, Raw) for name in usual)).decode
    return usual_names


def _colons(text: Any) -> int:
    # In parts, since a mask as large as a whole body is slow to allocate.
    parts = np.array_split(np.frombuffer(text, np.uint8), len(text) // 2**18 + 1)
    return sum(int(np.count_nonzero(part == ord(":"))) for part in parts)
