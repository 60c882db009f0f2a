"""Reading JSON, with every number kept as it was written."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from reviewqueue.database import chunked
from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.reading.table import (
    Chunk,
    Problem,
    Source,
    Table,
    cell_problem,
    check_names,
    quote,
)

# Marks a column that came from a row's "attributes", and so is never taken for a field.
NESTED = "attributes."


# A row, or why it is not one.
Record = dict[str, Any] | str
_NOT_AN_OBJECT = 'A row must be a JSON object, and so must its "attributes".'


class Number(str):
    """A JSON number as text: a float would lose cents and the end of a long id."""

    __slots__ = ()


def parse_json(content: bytes | str) -> Any:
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
        hint = " One object a line is NDJSON, with the ending .ndjson." * (
            error.msg == "Extra data"
        )
        raise Unreadable(f"This is not valid JSON: {error.msg} at {where}.{hint}") from None
    except UnicodeDecodeError:
        raise Unreadable("This is not UTF-8 text.") from None
    except RecursionError:
        raise Refusal("This JSON is nested too deeply. A row's values must be flat.") from None


def read_json_file(source: Source, key: str) -> Table:
    """Read a list of objects, alone or under `key`. Unlike the other formats, it is held whole."""
    with source.reading() as file:
        content = file.read()
    source.require_within_limit(len(content))
    document = parse_json(content)
    records = document.get(key) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise Unreadable(f'Expected a JSON list, alone or in an object under "{key}".')
    source.require_few_enough(len(records))
    return read_records(records)


def read_records(records: list[Any]) -> Table:
    flat = [_flatten(record) for record in records]
    return _table(lambda: iter(flat))


def read_ndjson(source: Source) -> Table:
    """A line that is not JSON costs only its own row."""

    def record(line: str) -> Record:
        try:
            return _flatten(parse_json(line))
        except Refusal as refusal:
            return str(refusal).replace("line 1, ", "")

    def lines() -> Iterator[str]:
        return filter(str.strip, source.lines())

    if source.most_rows:
        source.require_few_enough(sum(1 for _ in islice(lines(), source.most_rows + 1)))
    table = _table(lambda: map(record, lines()))
    if not table.names:
        raise Unreadable("No line is a JSON object. NDJSON has one on each line.")
    return table


def _table(records: Callable[[], Iterator[Record]]) -> Table:
    sent_names: dict[str, Any] = {}
    length = 0
    for record in records():
        length += 1
        if isinstance(record, dict) and not sent_names.keys() >= record.keys():
            sent_names |= dict.fromkeys(record)
            check_names(list(sent_names))
    names = {name: mask_card_numbers(name) for name in sent_names}

    def chunks() -> Iterator[Chunk]:
        return (_chunk(names, each) for each in chunked(enumerate(records(), start=1)))

    return Table(list(names.values()), length, chunks, has_header=False, has_types=True)


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(members)
    if len(unique) < len(members):
        name, _ = Counter(name for name, _ in members).most_common(1)[0]
        raise Unreadable(f"A JSON object has {quote(name)} twice.")
    return unique


def _flatten(record: Any) -> Record:
    if not isinstance(record, dict):
        return _NOT_AN_OBJECT
    attributes = record.get("attributes")
    if not isinstance(attributes, dict | None):
        return _NOT_AN_OBJECT
    flat = {name: value for name, value in record.items() if name != "attributes"}
    return flat | {NESTED + name: value for name, value in (attributes or {}).items()}


def _chunk(names: dict[str, str], numbered: list[tuple[int, Record]]) -> Chunk:
    chunk = Chunk([], {}, [])
    records = []
    for row, record in numbered:
        if isinstance(record, str):
            chunk.problems.append(Problem(row, "", "shape", record))
        elif found := [
            problem
            for name, value in record.items()
            if (problem := _value_problem(row, names[name], value))
        ]:
            chunk.problems += found
            chunk.misshapen[row] = [_text(record.get(name)) for name in names]
        else:
            chunk.rows.append(row)
            records.append(record)
    for sent_name, name in names.items():
        values = [record.get(sent_name, "") for record in records]
        chunk.columns[name] = [
            value if isinstance(value, str) else _text(value) for value in values
        ]
        chunk.quoted[name] = {at for at, value in enumerate(values) if type(value) is str}
        chunk.nulls[name] = {at for at, value in enumerate(values) if value is None}
    return chunk


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    return value if isinstance(value, str) else ""


def _value_problem(row: int, name: str, value: Any) -> Problem | None:
    if isinstance(value, str):
        return cell_problem(row, name, value)
    if isinstance(value, list | dict):
        return Problem(row, name, "invalid", "Must be text, a number, true, false or null.")
    return None
