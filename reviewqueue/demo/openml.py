"""Fetching the public card data, and making sure that it is the data it should be."""

import hashlib
import http.client
import io
import json
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd

from reviewqueue.errors import Refusal
from reviewqueue.ingest.formats.files import bytes_source
from reviewqueue.ingest.formats.parquet_reader import read_parquet
from reviewqueue.ingest.table import Table
from reviewqueue.progress import Progress

MAX_BYTES = 200 * 2**20


@dataclass(frozen=True)
class DataSet:
    description_url: str
    name: str
    version: str
    licence: str
    sha256: str
    shape: tuple[int, int]
    frauds: int


CARD_DATA = DataSet(
    description_url="https://www.openml.org/api/v1/json/data/1597",
    name="creditcard",
    version="1",
    licence="Public",
    sha256="b7efcb35a428bbe22347a05d2437d9177bab07ce61e51214a17bec584ad9496d",
    shape=(284_807, 31),
    frauds=492,
)


def fetch_table(expected: DataSet, folder: Path, progress: Progress) -> Table:
    """The data set, from the copy kept in `folder` if that is still sound, or else downloaded."""
    kept = folder / f"{expected.name}.parquet"
    is_kept = kept.exists() and hashlib.sha256(kept.read_bytes()).hexdigest() == expected.sha256
    content = kept.read_bytes() if is_kept else _download(expected, progress)
    frame = pd.read_parquet(io.BytesIO(content))
    _require("shape", frame.shape, expected.shape)
    _require("fraud count", int((frame["Class"].astype(int) == 1).sum()), expected.frauds)
    if not is_kept:
        # An interrupted write fails its checksum next time, and is fetched again.
        kept.write_bytes(content)
    progress("Reading", 0, None)
    return read_parquet(bytes_source(kept.name, content))


def _download(expected: DataSet, progress: Progress) -> bytes:
    try:
        description = json.loads(_get(expected.description_url, progress))["data_set_description"]
        said = {key: str(description[key]) for key in ("name", "version", "licence", "parquet_url")}
    except (ValueError, KeyError, TypeError):
        raise Refusal("OpenML's description of the data set cannot be read.") from None
    for key in ("name", "version", "licence"):
        _require(key, said[key], getattr(expected, key))
    # So that a description cannot point at a local file, or away from TLS.
    scheme = urlsplit(expected.description_url).scheme
    _require("download scheme", urlsplit(said["parquet_url"]).scheme, scheme)
    content = _get(said["parquet_url"], progress)
    _require("checksum", hashlib.sha256(content).hexdigest(), expected.sha256)
    return content


def _get(url: str, progress: Progress) -> bytes:
    content = bytearray()
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            while len(content) <= MAX_BYTES and (block := response.read(2**20)):
                content += block
                progress("Downloading", len(content), None)
    except (OSError, http.client.HTTPException) as error:
        raise Refusal(f"Cannot download {url}: {error}. With a copy, use --from FILE.") from None
    return bytes(content)


def _require(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Refusal(f"OpenML's data has the {what} {found}, not {expected}, so it is not used.")
