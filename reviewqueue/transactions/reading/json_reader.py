"""Reading JSON, with every number kept as it was written."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from reviewqueue.database import chunked
from reviewqueue.errors import TooLarge, Unreadable
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.reading.table import (
    Chunk,
    Problem,
    Table,
    cell_problem,
    check_names,
    quote,
)

# Marks a column that came from a row's "attributes", and so is never taken for a field.
NESTED = "attributes."


class Number(str):
    """A JSON number as text: a float would lose cents and the end of a long id."""

    __slots__ = ()


def parse_json(content: bytes) -> Any:
    try:
        return json.loads(
            content,
            parse_float=Number,
            parse_int=Number,
            parse_constant=Number,
            object_pairs_hook=_object,
        )
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Unreadable(f"This is not valid JSON: {error.msg} at {where}.") from None
    except UnicodeDecodeError:
        raise Unreadable("This is not UTF-8 text.") from None
    except RecursionError:
        raise Unreadable("This JSON is nested too deeply.") from None


def read_json(document: Any, key: str, *, max_rows: int | None = None) -> Table:
    """Read the list of objects under `key`."""
    records = document.get(key) if isinstance(document, dict) else None
    if not isinstance(records, list):
        raise Unreadable(f'Expected a JSON object with a list under "{key}".')
    if max_rows and len(records) > max_rows:
        raise TooLarge(f"There are more than {max_rows:,} rows. Send them in smaller batches.")
    flat = [_flatten(record) for record in records]
    sent_names = list({name: None for record in flat if record for name in record})
    check_names(sent_names)
    names = {name: mask_card_numbers(name) for name in sent_names}

    def chunks() -> Iterator[Chunk]:
        for numbered in chunked(enumerate(flat, start=1)):
            yield _chunk(names, numbered)

    return Table(list(names.values()), len(flat), chunks, has_header=False)


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(members)
    if len(unique) < len(members):
        name, _ = Counter(name for name, _ in members).most_common(1)[0]
        raise Unreadable(f"A JSON object has {quote(name)} twice.")
    return unique


def _flatten(record: Any) -> dict[str, Any] | None:
    if not isinstance(record, dict):
        return None
    attributes = record.get("attributes")
    if not isinstance(attributes, dict | None):
        return None
    flat = {name: value for name, value in record.items() if name != "attributes"}
    return flat | {NESTED + name: value for name, value in (attributes or {}).items()}


def _chunk(names: dict[str, str], numbered: list[tuple[int, dict[str, Any] | None]]) -> Chunk:
    chunk = Chunk([], {}, [])
    records = []
    for row, record in numbered:
        if record is None:
            message = 'A row must be a JSON object, and so must its "attributes".'
            chunk.problems.append(Problem(row, "", "shape", message))
        elif found := [
            problem
            for name, value in record.items()
            if (problem := _value_problem(row, names[name], value))
        ]:
            chunk.problems += found
        else:
            chunk.rows.append(row)
            records.append(record)
    for sent_name, name in names.items():
        values = [record.get(sent_name, "") for record in records]
        chunk.columns[name] = [
            value if isinstance(value, str) else "" if value is None else json.dumps(value)
            for value in values
        ]
        chunk.quoted[name] = {at for at, value in enumerate(values) if type(value) is str}
        chunk.nulls[name] = {at for at, value in enumerate(values) if value is None}
    return chunk


def _value_problem(row: int, name: str, value: Any) -> Problem | None:
    if isinstance(value, str):
        return cell_problem(row, name, value)
    if isinstance(value, list | dict):
        return Problem(row, name, "invalid", "Must be text, a number, true, false or null.")
    return None
