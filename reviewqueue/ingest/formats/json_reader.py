"""Reading JSON and NDJSON."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import Any

from reviewqueue.database.chunks import INGEST_ROWS, chunked
from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.ingest.formats.json_blocks import NESTED, Block, table_of
from reviewqueue.ingest.formats.json_cutting import cut_document, cut_lines
from reviewqueue.ingest.formats.json_values import parse_rows
from reviewqueue.ingest.table import Problem, Source, Table, check_names

# A row's values by column, or why it is not a row.
Record = dict[str, Any] | str
_NOT_AN_OBJECT = 'A row must be a JSON object, and so must its "attributes".'


def read_json_file(source: Source, key: str) -> Table:
    """Read a list of objects, alone or under `key`. Unlike the other formats, it is held whole."""
    with source.reading() as file:
        content = file.read()
    source.require_within_limit(len(content))
    if blocks := cut_document(content, key, source.most_rows):
        return table_of(lambda: blocks)
    document = parse_rows(content)
    records = document.get(key) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise Unreadable(f'Expected a JSON list, alone or in an object under "{key}".')
    source.require_few_enough(len(records))
    return read_records(records)


def read_records(records: list[Any]) -> Table:
    blocks = list(
        map(_block, chunked(map(_flattened, records), INGEST_ROWS), count(1, INGEST_ROWS))
    )
    return table_of(lambda: blocks)


def read_ndjson(source: Source) -> Table:
    """A line that is not JSON costs only its own row."""

    def lines() -> Iterator[str]:
        return filter(str.strip, source.lines())

    def blocks() -> Iterator[Block]:
        for some, first_row in zip(chunked(lines(), INGEST_ROWS), count(1, INGEST_ROWS)):
            yield cut_lines(some, first_row) or _block(list(map(_parsed, some)), first_row)

    length = sum(1 for _ in islice(lines(), (source.most_rows or INGEST_ROWS) + 1))
    source.require_few_enough(length)
    held = list(blocks()) if length <= INGEST_ROWS else None
    table = table_of(lambda: held or blocks())
    if not table.names:
        raise Unreadable("No line is a JSON object. NDJSON has one on each line.")
    return table


def _parsed(line: str) -> Record:
    try:
        return _flattened(parse_rows(line))
    except Refusal as refusal:
        return str(refusal).replace("line 1, ", "")


def _flattened(record: Any) -> Record:
    if not isinstance(record, dict):
        return _NOT_AN_OBJECT
    flat = record.copy()
    attributes = flat.pop("attributes", None)
    if isinstance(attributes, dict):
        return flat | {NESTED + name: value for name, value in attributes.items()}
    return flat if attributes in (None, "") else _NOT_AN_OBJECT


def _block(records: list[Record], first_row: int) -> Block:
    numbered = list(enumerate(records, first_row))
    problems = [Problem(row, "", "shape", each) for row, each in numbered if isinstance(each, str)]
    good = {row: each for row, each in numbered if not isinstance(each, str)}
    names = list(dict.fromkeys(chain.from_iterable(good.values())))
    check_names(names)

    def columns() -> dict[str, Sequence[Any]]:
        return {name: [each.get(name, "") for each in good.values()] for name in names}

    return Block(list(good), names, columns, problems)
