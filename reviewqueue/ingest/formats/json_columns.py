"""Turning parsed rows of JSON into columns of text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from reviewqueue.ingest.cells import MANY_CELLS, Cells
from reviewqueue.ingest.mappings import PAYMENT_FIELDS
from reviewqueue.ingest.table import MAX_VALUE_LENGTH, UNSTORABLE, Chunk, Problem, cell_problem

# Marks a column that came from a row's "attributes", and so is never taken for a field.
NESTED = "attributes."
MAX_DEPTH, _CONTAINERS = 6, frozenset({dict, list})
_NOT_AN_OBJECT = 'A row must be a JSON object, and so must its "attributes".'


class Record(NamedTuple):
    """A row with its attributes beside its fields. Values are as `parse_rows` gives them."""

    keys: tuple[str, ...] = ()
    values: tuple[Any, ...] = ()
    # Why it is not a row.
    fault: str = ""

    def values_for(self, keys: tuple[str, ...]) -> Iterable[Any]:
        """What it lacks is blank."""
        if keys == self.keys:
            return self.values
        return map(dict(zip(self.keys, self.values, strict=True)).get, keys, repeat(""))


def record_of(row: Any) -> Record:
    if not isinstance(row, dict):
        return Record(fault=_NOT_AN_OBJECT)
    own = row.copy()
    if (nested := own.pop("attributes", None)) in (None, ""):
        nested = {}
    if not isinstance(nested, dict):
        return Record(fault=_NOT_AN_OBJECT)
    if not _CONTAINERS.isdisjoint(map(type, own.values())):
        own = dict(by_path(own))
    return Record(_keys(tuple(own), tuple(nested)), (*own.values(), *nested.values()))


def by_path(members: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Of a list, only the first item has a path. An object with an id also stands for that.

    >>> dict(by_path({"customer": {"id": "c1", "tags": ["new", "vip"]}}))
    {'customer': 'c1', 'customer.id': 'c1', 'customer.tags.0': 'new'}
    """
    for key, value in members.items():
        path = prefix + key
        if isinstance(value, dict):
            if isinstance(value.get("id"), str | bytes):
                yield path, value["id"]
            if path.count(".") < MAX_DEPTH:
                yield from by_path(value, f"{path}.")
        # A field that is a list is a mistake, and its row is rejected.
        elif isinstance(value, list) and path not in PAYMENT_FIELDS:
            if value and path.count(".") < MAX_DEPTH:
                yield from by_path({"0": value[0]}, f"{path}.")
        elif not (prefix and isinstance(value, str) and len(value) > MAX_VALUE_LENGTH):
            yield path, value


@lru_cache(maxsize=8)
def _keys(own: tuple[str, ...], nested: tuple[str, ...]) -> tuple[str, ...]:
    return (*own, *(NESTED + key for key in nested))


def chunk_of(records: dict[int, Record], names: dict[str, str]) -> Chunk:
    """`records` are by row number, and `names` gives the column for each key."""
    keys, problems = tuple(names), list[Problem]()
    rows = {row: each for row, each in records.items() if not each.fault}
    chunk = Chunk(list(rows), {}, [])
    every_value = list(chain.from_iterable(each.values_for(keys) for each in rows.values()))
    for place, name in enumerate(names.values()):
        values = every_value[place :: len(keys)]
        kinds = set(map(type, values))
        chunk.columns[name] = cells = _cells(values, kinds)
        if str in kinds:
            chunk.quoted[name] = {at for at, value in enumerate(values) if type(value) is str}
        if kinds & {list, dict} or _may_have_problems(cells):
            problems += filter(None, map(_value_problem, rows, repeat(name), values))
    if bad := {problem.row: rows[problem.row] for problem in problems}:
        chunk = chunk_of({row: each for row, each in rows.items() if row not in bad}, names)
        chunk.misshapen = {
            # Less than this is kept, and looking through megabytes for card numbers is slow.
            row: [_text(each)[: 2 * MAX_VALUE_LENGTH] for each in bad[row].values_for(keys)]
            for row in sorted(bad)
        }
    problems += [
        Problem(row, "", "shape", each.fault) for row, each in records.items() if each.fault
    ]
    chunk.problems = sorted(problems, key=lambda problem: problem.row)
    return chunk


def _cells(values: list[Any], kinds: set[type]) -> Sequence[str]:
    if kinds == {bytes} and len(values) >= MANY_CELLS:
        # Splitting in Arrow is several times as quick as handing it each number.
        return Cells(pc.split_pattern(pa.array([b",".join(values)], pa.string()), ",").values)
    return values if kinds == {str} else list(map(_text, values))


def _may_have_problems(cells: Sequence[str]) -> bool:
    if isinstance(cells, Cells):
        return bool(pc.max(pc.binary_length(cells.array)).as_py() > MAX_VALUE_LENGTH)
    is_long = max(map(len, cells), default=0) > MAX_VALUE_LENGTH
    return is_long or bool(UNSTORABLE.search("".join(cells)))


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
