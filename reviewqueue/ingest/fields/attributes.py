"""Turning attribute columns into one JSON object a row, a column at a time."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewqueue.database.chunks import chunked
from reviewqueue.ingest.cells import as_array, buffers_of
from reviewqueue.ingest.fields.conventions import Conventions
from reviewqueue.ingest.fields.grouped_numbers import ungrouped
from reviewqueue.ingest.layouts.payments import Layout
from reviewqueue.ingest.table import Chunk, normal_name
from reviewqueue.transactions.cards import CARD_COLUMN, mask_card_numbers, mask_long_numbers

# Digits with a leading zero, or too many for a float, are an id and stay text.
_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?$"
# Too few digits before the point to be a card. Columns of these alone need none of the other care.
_SMALL_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,2})(\.[0-9]+)?([eE]-[0-9]{1,2})?")
_COMMA_NUMBER = r"^(-?[0-9]+),([0-9]+([eE][-+]?[0-9]+)?)$"
_MIGHT_HOLD_CARD = (
    r"(^|[^0-9.]|[^0-9]\.|^\.)[0-9]{4}([^0-9]{0,3}[0-9]){8}|[0-9]{11}[eE]\+?1|(,[0-9]{3}){3}"
    r"|(?i:cv[cvn]|csc|sec(urity)?.?code).*[0-9]{3}"
)
# Every row repeats every name, and an array holds 2 GB at most.
_JOINED_ROWS = 1_000
# For fewer, looking for columns of small numbers takes longer than it saves.
_MANY_ROWS = 20
# Arrow is slow to find the type of a plain value.
_BLANK, _NULL, _ZERO = pa.scalar(""), pa.scalar(None, pa.string()), pa.scalar(0.0)
_BOOLEANS = pa.array(["true", "false"])


class Attributes(NamedTuple):
    # What is stored: each value as it was sent.
    stored: list[str]
    # What is compared: equal however the columns were ordered, cased, typed or padded.
    # It comes in parts, each made when it is asked for.
    content: Iterator[pa.Array]


def read_attributes(chunk: Chunk, layout: Layout, conventions: Conventions) -> Attributes:
    """Blanks are left out."""
    rows, decimal_comma = len(chunk.rows), conventions.has_decimal_commas
    literals: dict[str, tuple[pa.Array, pa.Array]] = {}
    others: dict[str, pa.Array] = {}
    for column, name in layout.attributes.items():
        cells = as_array(chunk.columns[column])
        if CARD_COLUMN.fullmatch(normal_name(name)):
            literals |= _checked_together({column: cells}, chunk, layout, conventions, is_card=True)
        elif (
            rows >= _MANY_ROWS
            and not (chunk.quoted.get(column) or decimal_comma)
            and (numbers := _small_numbers(cells)) is not None
        ):
            literals[column] = cells, _bits(numbers)
        else:
            others[column] = cells
    for some in chunked(others.items(), max(_JOINED_ROWS // max(rows, 1), 1)):
        literals |= _checked_together(dict(some), chunk, layout, conventions)
    stored = [(name, literals[column][0]) for column, name in layout.attributes.items()]
    content = [(normal_name(name), literals[x][1]) for x, name in layout.attributes.items()]
    content.sort(key=lambda named: named[0])
    texts = [text for part in _objects(stored, rows) for text in part.to_pylist()]
    return Attributes(texts, _objects(content, rows))


def _small_numbers(cells: pa.Array) -> pa.Array | None:
    """Their values, if each is a `_SMALL_NUMBER`. Matching all would take three times as long."""
    try:
        numbers = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if not (np.abs(numbers.to_numpy()) < 1000).all():
        return None
    # The cast also takes +1, .5, 1., 007 and any exponent, so those are matched.
    characters, bounds = buffers_of(cells)
    starts, ends = bounds[:-1] + (characters.take(bounds[:-1]) == ord("-")), bounds[1:] - 1
    first, second = characters.take(starts), characters.take(starts + 1, mode="clip")
    is_unusual = (first < ord("0")) | (characters.take(ends) == ord("."))
    is_unusual |= (first == ord("0")) & (second != ord(".")) & (starts < ends)
    is_unusual[ends.searchsorted(np.flatnonzero(characters > ord("9")))] = True
    unusual = cells.filter(is_unusual).to_pylist() if is_unusual.any() else ()
    return numbers if all(map(_SMALL_NUMBER.fullmatch, unusual)) else None


def _checked_together(
    columns: dict[str, pa.Array],
    chunk: Chunk,
    layout: Layout,
    conventions: Conventions,
    *,
    is_card: bool = False,
) -> dict[str, tuple[pa.Array, pa.Array]]:
    """Short columns are laid end to end, since each call costs more than a few cells do."""
    rows, decimal_comma = len(chunk.rows), conventions.has_decimal_commas
    starts = {column: place * rows for place, column in enumerate(columns)}
    cells = _without_cards(pa.concat_arrays(columns.values()), is_card)
    if conventions.may_group_numbers:
        cells = pa.concat_arrays(
            ungrouped(
                cells.slice(start, rows),
                layout.table.has_header or _at(chunk.quoted.get(column, ()), rows),
                decimal_comma,
                partial(conventions.attribute_mark, column),
            )
            for column, start in starts.items()
        )
    quoted = [start + at for x, start in starts.items() for at in chunk.quoted.get(x, ())]
    as_sent, canonical = _literals(cells, quoted, decimal_comma)
    return {x: (as_sent.slice(at, rows), canonical.slice(at, rows)) for x, at in starts.items()}


def _without_cards(cells: pa.Array, is_card_column: bool) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    if is_card_column:
        return _replaced(cells, pc.not_equal(cells, ""), mask_long_numbers)
    return _replaced(cells, pc.match_substring_regex(cells, _MIGHT_HOLD_CARD), mask_card_numbers)


def _literals(
    cells: pa.Array, quoted: Collection[int], decimal_comma: bool
) -> tuple[pa.Array, pa.Array]:
    """Each cell as a JSON value, null where blank: as it was sent, and in a canonical form."""
    if decimal_comma:
        cells = pc.replace_substring_regex(cells, _COMMA_NUMBER, r"\1.\2")
    is_number, lower = pc.match_substring_regex(cells, _NUMBER), pc.ascii_lower(cells)
    is_boolean, is_blank = pc.is_in(lower, _BOOLEANS), pc.equal(cells, _BLANK)
    is_text = pc.invert(pc.or_(pc.or_(is_number, is_boolean), is_blank))
    cells = pc.if_else(is_blank, _NULL, cells)
    literals = _replaced(pc.if_else(is_boolean, lower, cells), is_text, _string)

    canonical = pc.coalesce(_bits(pc.if_else(is_number, cells, _NULL)), literals)

    if quoted and (only_quoted := pc.and_not(_at(quoted, len(cells)), is_text)).true_count:
        literals = pc.if_else(
            only_quoted, pc.binary_join_element_wise('"', cells, '"', ""), literals
        )
    return literals, canonical


def _at(positions: Collection[int], length: int) -> pa.Array:
    chosen = np.zeros(length, dtype=bool)
    chosen[list(positions)] = True
    return pa.array(chosen)


def _bits(numbers: pa.Array) -> pa.Array:
    """Each as a float's bits, since no library promises to keep printing floats the same way."""
    return pc.cast(pc.add(pc.cast(numbers, pa.float64()), _ZERO).view(pa.int64()), pa.string())


def _replaced(cells: pa.Array, where: pa.Array, change: Callable[[str], str]) -> pa.Array:
    if not where.true_count:
        return cells
    chosen = cells.filter(where).dictionary_encode()
    changed = pa.array([change(cell) for cell in chosen.dictionary.to_pylist()], pa.string())
    return pc.replace_with_mask(cells, where, changed.take(chosen.indices))


def _string(text: str) -> str:
    return json.dumps(unicodedata.normalize("NFC", text), ensure_ascii=False)


def _objects(members: list[tuple[str, pa.Array]], rows: int) -> Iterator[pa.Array]:
    """One `take` lays all the pieces end to end, in half the time of joining them."""
    keys = [f"{',' * bool(place)}{_string(name)}:" for place, (name, _) in enumerate(members)]
    fixed = pa.array([*keys, "", "{", "}"], pa.string())
    blank, opening, closing = range(len(keys), len(fixed))
    order = np.empty((rows, 2 * len(keys) + 2), np.int32)
    order[:, 0], order[:, 1:-1:2], order[:, -1] = opening, np.arange(len(keys)), closing
    order[:, 2:-1:2] = np.add.outer(np.arange(rows), len(fixed) + rows * np.arange(len(keys)))
    for place, (_, literals) in enumerate(members):
        if literals.null_count:
            order[np.array(literals.is_null()), 2 * place + 1 : 2 * place + 3] = blank
    pieces = pa.concat_arrays([fixed, *(literals for _, literals in members)])
    lacks_first = members and members[0][1].null_count
    for some in (order[at : at + _JOINED_ROWS] for at in range(0, max(rows, 1), _JOINED_ROWS)):
        characters, bounds = buffers_of(pc.take(pieces, some.ravel(), boundscheck=False))
        row_bounds = pa.py_buffer(bounds[:: order.shape[1]].copy())
        objects = pa.StringArray.from_buffers(len(some), row_bounds, pa.py_buffer(characters))
        yield pc.replace_substring_regex(objects, r"^\{,", "{") if lacks_first else objects
