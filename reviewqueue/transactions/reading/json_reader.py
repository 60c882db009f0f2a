"""Reading JSON, with every number kept as it was written."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice, repeat
from operator import itemgetter
from types import NoneType
from typing import Any

from reviewqueue.database.chunks import chunked
from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.reading.cells import SEPARATOR, Cells, split_lines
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


def parse_json(content: bytes | str, number: Callable[[str], object] = str.encode) -> Any:
    """`number` is given each one's spelling: a float would lose cents and the end of a long id.

    In rows they become bytes, which tells them from strings at the least cost.
    """
    try:
        return json.loads(
            content,
            parse_float=number,
            parse_int=number,
            parse_constant=number,
            object_pairs_hook=_object,
        )
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        hint = " One object a line is NDJSON, with the ending .ndjson." * (
            error.msg == "Extra data"
        )
        raise Unreadable(
            f"This is not valid JSON: {error.msg.removesuffix(' at')} at {where}.{hint}"
        ) from None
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
        if NESTED + name in sent:
            both = records.values()
            values = [inner.get(name, flat.get(NESTED + name, "")) for flat, inner in both]
        sent[NESTED + name] = values

    kinds: dict[str, set[type]] = {
        name: {bytes} if isinstance(values, Cells) else set(map(type, values))
        for name, values in sent.items()
    }
    cells = {name: _cells(values, kinds[name]) for name, values in sent.items()}
    for name in names:
        if _may_have_problems(cells[name], kinds[name]):
            found = map(_value_problem, records, repeat(names[name]), sent[name])
            problems += filter(None, found)
    problems.sort(key=lambda problem: problem.row)
    bad = {problem.row for problem in problems}
    is_good = [row not in bad for row in records]
    chunk = Chunk(list(compress(records, is_good)), {}, problems)
    for place, row in enumerate(records if bad else ()):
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
        if NoneType in kind:
            chunk.nulls[name] = {at for at, value in enumerate(values) if value is None}
    return chunk


def _columns(objects: list[dict[str, Any]], names: list[str]) -> dict[str, Sequence[Any]]:
    """`names` are all that any object has. What one lacks is blank."""
    numbers = _whole_number_columns(objects)
    return {name: numbers.get(name) or [each.get(name, "") for each in objects] for name in names}


def _whole_number_columns(objects: list[dict[str, Any]]) -> dict[str, Cells]:
    """The first object's numbers, if every other has them too.

    They are packed a row at a time, since going down columns takes memory three times as long.
    """
    names = [name for first in objects[:1] for name, each in first.items() if type(each) is bytes]
    if len(names) < 2:
        return {}
    try:
        lines = list(map(SEPARATOR.encode().join, map(itemgetter(*names), objects)))
    except (KeyError, TypeError):
        return {}
    if max(map(len, lines)) > MAX_VALUE_LENGTH:
        return {}
    return dict(zip(names, split_lines(lines, len(names)), strict=True))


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
