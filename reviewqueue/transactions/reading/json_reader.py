"""Reading JSON, with every number kept as it was written."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, repeat
from operator import itemgetter
from types import NoneType
from typing import Any

from reviewqueue.database import chunked
from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.reading.table import (
    MAX_VALUE_LENGTH,
    UNSTORABLE,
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


# A row's own members and its attributes, or why it is not a row.
Record = tuple[dict[str, Any], dict[str, Any]] | str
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
    split = list(map(_split, records))
    return _table(lambda: iter(split))


def read_ndjson(source: Source) -> Table:
    """A line that is not JSON costs only its own row."""

    def record(line: str) -> Record:
        try:
            return _split(parse_json(line))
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
    sent_names: dict[str, None] = {}
    own: set[str] = set()
    nested: set[str] = set()
    length = 0
    for record in records():
        length += 1
        if isinstance(record, str) or (own.issuperset(record[0]) and nested.issuperset(record[1])):
            continue
        own.update(record[0])
        nested.update(record[1])
        sent_names |= dict.fromkeys([*record[0], *(NESTED + name for name in record[1])])
        check_names(list(sent_names))
    names = {name: mask_card_numbers(name) for name in sent_names}

    def chunks() -> Iterator[Chunk]:
        numbered = chunked(enumerate(records(), start=1))
        return (_chunk(names, list(own), list(nested), each) for each in numbered)

    return Table(list(names.values()), length, chunks, has_header=False, has_types=True)


def _object(members: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(members)
    if len(unique) < len(members):
        name, _ = Counter(name for name, _ in members).most_common(1)[0]
        raise Unreadable(f"A JSON object has {quote(name)} twice.")
    return unique


def _split(record: Any) -> Record:
    if not isinstance(record, dict):
        return _NOT_AN_OBJECT
    own = record.copy()
    attributes = own.pop("attributes", None)
    if attributes is not None and not isinstance(attributes, dict):
        return _NOT_AN_OBJECT
    return own, attributes or {}


def _chunk(
    names: dict[str, str], own: list[str], nested: list[str], numbered: list[tuple[int, Record]]
) -> Chunk:
    problems = [Problem(row, "", "shape", each) for row, each in numbered if isinstance(each, str)]
    records = {row: each for row, each in numbered if not isinstance(each, str)}
    sent = _columns([each[0] for each in records.values()], own)
    for name, values in _columns([each[1] for each in records.values()], nested).items():
        if twin := sent.get(NESTED + name):
            spellings = zip(records.values(), twin, strict=True)
            values = [attributes.get(name, flat) for (_, attributes), flat in spellings]
        sent[NESTED + name] = values

    kinds = {name: set(map(type, values)) for name, values in sent.items()}
    for name in names:
        if _may_have_problems(sent[name], kinds[name]):
            found = map(_value_problem, records, repeat(names[name]), sent[name])
            problems += filter(None, found)
    problems.sort(key=lambda problem: problem.row)
    bad = {problem.row for problem in problems}
    chunk = Chunk([row for row in records if row not in bad], {}, problems)
    for place, row in enumerate(records if bad else ()):
        if row in bad:
            chunk.misshapen[row] = [_text(sent[name][place]) for name in names]
    for sent_name, name in names.items():
        values, kind = sent[sent_name], kinds[sent_name]
        if bad:
            values = [each for row, each in zip(records, values, strict=True) if row not in bad]
        chunk.columns[name] = values if kind <= {str, Number} else list(map(_text, values))
        if str in kind:
            chunk.quoted[name] = {at for at, value in enumerate(values) if type(value) is str}
        if NoneType in kind:
            chunk.nulls[name] = {at for at, value in enumerate(values) if value is None}
    return chunk


def _columns(objects: list[dict[str, Any]], names: list[str]) -> dict[str, Sequence[Any]]:
    """`names` are all that any object has. What one lacks is blank."""
    if len(names) < 2 or not objects:
        return {name: [each.get(name, "") for each in objects] for name in names}
    blanks, width = dict.fromkeys(names, ""), len(names)
    filled = (each if len(each) == width else blanks | each for each in objects)
    return dict(zip(names, zip(*map(itemgetter(*names), filled), strict=True), strict=True))


def _may_have_problems(values: Sequence[Any], kinds: set[type]) -> bool:
    if not kinds <= {str, Number}:
        return True
    is_long = max(map(len, values), default=0) > MAX_VALUE_LENGTH
    return is_long or (str in kinds and bool(UNSTORABLE.search("".join(values))))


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
