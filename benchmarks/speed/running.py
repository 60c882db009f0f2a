"""A running installation, and the time that it takes over batches."""

import http.client
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import orjson
import pandas as pd
import psutil

from benchmarks.installation import SIGN_IN, Installation
from benchmarks.processes import family, held_bytes
from benchmarks.services import free_port, wait_until
from benchmarks.serving import Browser

BATCH_ROWS = 10_000
JSON, CSV = "application/json", "text/csv"
UNDER_WAY = ("queued", "running")


@dataclass(frozen=True)
class Running:
    address: str
    session: str
    key: str
    processes: list[psutil.Process]

    def client(self) -> Browser:
        return Browser(self.address, self.session, self.key)

    def send(self, bodies: list[bytes], media_type: str = JSON) -> tuple[float, int]:
        """The seconds from the first byte to the last alert, and the alerts. One sender."""
        client, started = self.client(), time.perf_counter()
        batches = [client.call("batches", body, media_type) for body in bodies]
        for batch in batches:
            # Asked before any pause, or each batch that is long done would add one to the time.
            while (state := client.call(f"batches/{batch['id']}"))["status"] in UNDER_WAY:
                time.sleep(0.02)
            batch |= state
        seconds = time.perf_counter() - started
        if any(each["scored"] != BATCH_ROWS for each in batches):
            raise SystemExit(f"Not every row was scored: {str(batches)[:500]}")
        return seconds, sum(each["alerts"] for each in batches)

    def megabytes(self) -> float:
        return held_bytes(each for process in self.processes for each in family(process)) / 1e6


@contextmanager
def running(product: Installation, workers: int = 0) -> Iterator[Running]:
    address, (session, key) = f"127.0.0.1:{free_port()}", product.shell(SIGN_IN).split()

    def is_serving() -> bool:
        with suppress(OSError):
            connection = http.client.HTTPConnection(address)
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
        return False

    commands = [("serve", "--bind", address), *[("worker",)] * workers]
    with ExitStack() as stack:
        started = [stack.enter_context(product.running(*each)) for each in commands]
        wait_until(is_serving, "the server")
        yield Running(address, session, key, [psutil.Process(each.pid) for each in started])


def prepared(
    folder: Path, fill: Callable[[Installation], object], start: Path | None = None
) -> Path:
    """An installation that is made once, from nothing or from another, and then only copied."""
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        if start:
            shutil.copytree(start, draft)
        fill(Installation(draft))
        (draft / "rows.csv").unlink(missing_ok=True)
        draft.rename(folder)
    return folder


@contextmanager
def copy_of(folder: Path) -> Iterator[Installation]:
    copy = folder.with_suffix(".copy")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(folder, copy)
    # Or writing the copy out would slow the first commits.
    os.sync()
    try:
        yield Installation(copy)
    finally:
        shutil.rmtree(copy)


def as_bodies(rows: pd.DataFrame, attributes: list[str], media_type: str = JSON) -> list[bytes]:
    rows = rows.assign(
        id=rows["id"].astype(str),
        occurred_at=rows["occurred_at"].dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        amount=rows["amount"].map("{:.2f}".format),
    )
    parts = [rows[start : start + BATCH_ROWS] for start in range(0, len(rows), BATCH_ROWS)]
    if media_type == CSV:
        return [part.to_csv(index=False).encode() for part in parts]
    return [
        orjson.dumps(
            {
                "transactions": [
                    {"attributes": {name: row.pop(name) for name in attributes}} | row
                    for row in part.to_dict("records")
                ]
            }
        )
        for part in parts
    ]
