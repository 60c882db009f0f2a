"""Opening a file by its name."""

import gzip
from collections.abc import Collection
from pathlib import Path

from reviewqueue.errors import Unreadable
from reviewqueue.transactions.reading.csv_reader import read_csv
from reviewqueue.transactions.reading.json_reader import parse_json, read_json
from reviewqueue.transactions.reading.table import Table

UNREAD_SUFFIXES = (".xlsx", ".xls", ".ods", ".parquet", ".ndjson", ".jsonl", ".zip")


def read_file(path: Path, *, json_key: str, known_names: Collection[str]) -> Table:
    """Read `.json`, or else CSV, which is gzipped if the name ends in `.gz`."""
    if not path.is_file():
        raise Unreadable(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    suffix = path.suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise Unreadable(f"{suffix} files cannot be read. Save it as CSV.")
    if suffix == ".json":
        return read_json(parse_json(path.read_bytes()), json_key)
    if suffix == ".gz":
        return read_csv(lambda: gzip.GzipFile(path), known_names)
    return read_csv(lambda: path.open("rb"), known_names)
