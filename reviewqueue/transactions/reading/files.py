"""Opening a file by its name."""

import gzip
import io
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO

from reviewqueue.errors import Unreadable
from reviewqueue.transactions.reading.csv_reader import read_csv
from reviewqueue.transactions.reading.json_reader import parse_json, read_json
from reviewqueue.transactions.reading.table import Table

UNREAD_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet", ".ndjson", ".jsonl", ".zip")


def read_file(path: Path, *, json_key: str, known_names: Collection[str]) -> Table:
    if not path.is_file():
        raise Unreadable(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    return _read(path.name, lambda: path.open("rb"), json_key, known_names)


def read_bytes(name: str, content: bytes, *, json_key: str, known_names: Collection[str]) -> Table:
    return _read(name, lambda: io.BytesIO(content), json_key, known_names)


def _read(
    name: str, opener: Callable[[], IO[bytes]], json_key: str, known_names: Collection[str]
) -> Table:
    """Read `.json`, or else CSV, which is gzipped if the name ends in `.gz`."""
    suffix = Path(name).suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise Unreadable(f"{suffix} files cannot be read. Save it as CSV.")
    if suffix == ".json":
        with opener() as file:
            return read_json(parse_json(file.read()), json_key)
    if suffix == ".gz":
        return read_csv(lambda: gzip.GzipFile(fileobj=opener()), known_names)
    return read_csv(opener, known_names)
