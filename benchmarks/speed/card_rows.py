"""Card rows a second: the yardsticks, then the product at both sizes."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cards import read_cards
from benchmarks.installation import Installation
from benchmarks.receiver import Receiver
from benchmarks.results import Result
from benchmarks.services import PostgreSQL, Redis, wait_until
from benchmarks.speed import yardsticks
from benchmarks.speed.running import BATCH_ROWS, CSV, JSON, as_bodies, copy_of, prepared, running

# One batch warms the product up, and twenty are timed.
LIVE_ROWS, YARDSTICK_BATCHES = 21 * BATCH_ROWS, 5


class CardRows:
    def __init__(self, data: Path, scratch: Path) -> None:
        cards, self._scratch = read_cards(data), scratch
        self._history, live = cards[:-LIVE_ROWS], cards[-LIVE_ROWS:]
        self._live = live[yardsticks.INPUTS].assign(
            id=live.index,
            occurred_at=pd.Timestamp("2013-09-01") + pd.to_timedelta(live["Time"], unit="s"),
            amount=live["Amount"],
        )

    @cached_property
    def textbook(self) -> float:
        return self._yardstick_rate("textbook")

    def yardsticks(self) -> Iterator[Result]:
        yield Result("Textbook", f"{self.textbook:,.0f} rows/s")
        yield self.beside_textbook("Floor", self._yardstick_rate("floor"))

    def beside_textbook(self, name: str, rate: float, target: int = 0, note: str = "") -> Result:
        times = rate / self.textbook
        measured = f"{rate:,.0f} rows/s: {times:.1f} x textbook"
        return Result(
            name, measured, f"{target} x" * bool(target), note, times >= target if target else None
        )

    def embedded(self) -> Iterator[Result]:
        for name, media_type in (("JSON", JSON), ("CSV", CSV)):
            with copy_of(self._trained) as product:
                yield self._timed(f"Cards as {name}, embedded", product, media_type, 0, target=8)

    def large(self) -> Iterator[Result]:
        backup = self._scratch / "cards.backup"
        shutil.rmtree(backup, ignore_errors=True)
        Installation(self._trained).run("backup", str(backup))
        for workers in (1, 2):
            with (
                tempfile.TemporaryDirectory() as folder,
                PostgreSQL(Path(folder)) as database,
                Redis(Path(folder)) as broker,
            ):
                product = Installation(
                    Path(folder),
                    DATABASE_URL=database.url,
                    BROKER_URL=broker.url,
                    SECRET_KEY=secrets.token_hex(32),
                    CARD_KEY=(self._trained / "data/card_key").read_text().strip(),
                )
                product.run("restore", str(backup))
                name = f"Cards as JSON, PostgreSQL, {workers} worker{'s' * (workers > 1)}"
                yield self._timed(name, product, JSON, workers, target=5)

    def webhooks(self) -> Iterator[Result]:
        (body,) = as_bodies(self._live[:BATCH_ROWS], yardsticks.INPUTS)
        with copy_of(self._trained) as copy, Receiver() as receiver:
            product = Installation(copy.folder, WEBHOOK_NETWORKS="127.0.0.1/32")
            product.run("add_webhook", receiver.url)
            with running(product) as server:
                server.send([body])
                started, sent = time.perf_counter(), len(receiver.received)
                wait_until(lambda: len(receiver.received) >= BATCH_ROWS, "webhooks")
                rate = (BATCH_ROWS - sent) / (time.perf_counter() - started)
        yield Result("Webhooks to one receiver on loopback", f"{rate:,.0f} a second")

    @cached_property
    def _trained(self) -> Path:
        def fill(product: Installation) -> None:
            product.load("import_transactions", self._history, "--history")
            product.run("train", "--activate")

        return prepared(self._scratch / "cards", fill)

    def _timed(
        self, name: str, product: Installation, media_type: str, workers: int, *, target: int
    ) -> Result:
        first, *rest = as_bodies(self._live, yardsticks.INPUTS, media_type)
        before = product.database_bytes()
        with running(product, workers) as server:
            server.send([first], media_type)
            seconds, alerts = server.send(rest, media_type)
        size = (product.database_bytes() - before) // LIVE_ROWS
        rate, note = len(rest) * BATCH_ROWS / seconds, f"{alerts:,} alerts; {size:,} bytes a row"
        return self.beside_textbook(name, rate, target, note)

    def _yardstick_rate(self, name: str) -> float:
        bodies = as_bodies(self._live[: YARDSTICK_BATCHES * BATCH_ROWS], yardsticks.INPUTS)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            seconds = getattr(yardsticks, name)(self._history, bodies, Path(folder))
        return float(BATCH_ROWS / np.median(seconds))
