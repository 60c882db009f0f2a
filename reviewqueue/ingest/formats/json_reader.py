"""Reading JSON and NDJSON."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from reviewqueue.database.chunks import INGEST_ROWS, chunked
from reviewqueue.errors import Refusal, TooLarge, Unreadable
from reviewqueue.ingest.formats.json_columns import Record, chunk_of, record_of
from reviewqueue.ingest.formats.json_values import parse_rows
from reviewqueue.ingest.table import Chunk, Source, Table, check_names
from reviewqueue.transactions.cards import mask_card_numbers

CONTAINERS_A_ROW, MAX_CONTAINERS = 10, 5_000_000
PIECE_BYTES = 2**20
_NOT_MARKS = bytes(set(range(256)).difference(b'"{[,'))


def read_json_file(source: Source, key: str) -> Table:
    """Read a list of objects, alone or under `key`. Unlike the other formats, it is held whole."""
    with source.reading() as file:
        content = file.read()
    source.require_within_limit(len(content))
    _require_like_rows(content, source.most_rows)
    document = parse_rows(content)
    rows = _list_in(document, key) if isinstance(document, dict) else document
    if not isinstance(rows, list):
        raise Unreadable(f'Expected a JSON list, alone or in an object under "{key}".')
    source.require_few_enough(len(rows))
    return read_records(rows)


def _require_like_rows(content: bytes, most_rows: int | None) -> None:
    """Counting marks is a hundred times as quick as parsing. A row's values have names."""

    def fault_in(pieces: Iterable[bytes]) -> str:
        containers = commas = 0
        for each in pieces:
            containers += each.count(b"{") + each.count(b"[")
            commas += each.count(b",")
        if most_rows and containers > (most := min(CONTAINERS_A_ROW * most_rows, MAX_CONTAINERS)):
            return f"There are more than {most:,} objects and lists. Send fewer rows at once."
        if containers + commas > max(10**6, len(content) / 5):
            return "This JSON is millions of values with no names, and so is not rows."
        return ""

    if fault_in([content]) and (fault := fault_in(_marks_outside_strings(content))):
        raise TooLarge(fault)


def _marks_outside_strings(content: bytes) -> Iterator[bytes]:
    """In pieces, or refusing a body would take several times its size."""
    unescaped, is_open = content.replace(b"\\\\", b"").replace(b'\\"', b""), False
    for start in range(0, len(unescaped), PIECE_BYTES):
        piece = unescaped[start : start + PIECE_BYTES].translate(None, _NOT_MARKS)
        marks = np.frombuffer(piece, np.uint8)
        is_in_string = np.logical_xor.accumulate(marks == ord('"')) ^ is_open
        is_open ^= piece.count(b'"') % 2 == 1
        yield marks[~is_in_string].tobytes()


def _list_in(document: dict[str, Any], key: str) -> Any:
    """A service's own reply has its own name for them, such as Stripe's "data"."""
    lists = [each for each in document.values() if isinstance(each, list) and each]
    is_only = len(lists) == 1 and isinstance(lists[0][0], dict) and "id" not in document
    return document.get(key, lists[0] if is_only else None)


def read_records(rows: list[Any]) -> Table:
    records = list(map(record_of, rows))
    return _table(lambda: records)


def read_ndjson(source: Source) -> Table:
    """A line that is not JSON costs only its own row."""

    def lines() -> Iterator[str]:
        return filter(str.strip, source.lines())

    length = sum(1 for _ in islice(lines(), (source.most_rows or INGEST_ROWS) + 1))
    source.require_few_enough(length)
    # A table of one chunk is parsed once.
    held = list(map(_parsed, lines())) if length <= INGEST_ROWS else None
    table = _table(lambda: held or map(_parsed, lines()))
    if not table.names:
        raise Unreadable("No line is a JSON object. NDJSON has one on each line.")
    return table


def _parsed(line: str) -> Record:
    try:
        return record_of(parse_rows(line))
    except Refusal as refusal:
        return Record(fault=str(refusal).replace("line 1, ", ""))


def _table(records: Callable[[], Iterable[Record]]) -> Table:
    """Its columns are in the order that their keys first appear."""
    keys: dict[str, None] = {}
    length = 0
    for some in chunked(records(), INGEST_ROWS):
        length += len(some)
        keys |= dict.fromkeys(chain.from_iterable(dict.fromkeys(each.keys for each in some)))
        check_names(list(keys))
    names = {key: mask_card_numbers(key) for key in keys}

    def chunks() -> Iterator[Chunk]:
        numbered = enumerate(records(), start=1)
        return (chunk_of(dict(some), names) for some in chunked(numbered, INGEST_ROWS))

    return Table(list(names.values()), length, chunks, has_header=False, has_types=True)
