"""Card rows a second: the baselines, then the product at both sizes."""

import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cards import read_cards
from benchmarks.installation import Installation
from benchmarks.receiver import Receiver
from benchmarks.results import Result
from benchmarks.services import PostgreSQL, Redis, wait_until
from benchmarks.speed import baselines
from benchmarks.speed.baselines import Baseline
from benchmarks.speed.running import BATCH_ROWS, CSV, JSON, as_bodies, copy_of, prepared, running

# One batch warms the product up, and twenty are timed.
LIVE_ROWS, BASELINE_BATCHES = 21 * BATCH_ROWS, 3
ROUNDS = 3


class CardRows:
    def __init__(self, data: Path, scratch: Path) -> None:
        cards, self._scratch = read_cards(data), scratch
        self._history, live = cards[:-LIVE_ROWS], cards[-LIVE_ROWS:]
        self._live = live[baselines.INPUTS].assign(
            id=live.index,
            occurred_at=pd.Timestamp("2013-09-01") + pd.to_timedelta(live["Time"], unit="s"),
            amount=live["Amount"],
        )

    def baselines(self) -> Iterator[Result]:
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            floor = baselines.floor(self._history, Path(folder))
            yield self.beside_baseline("Floor", lambda: (self._rate_of(floor), "no HTTP"))

    def beside_baseline(
        self, name: str, run: Callable[[], tuple[float, str]], target: int = 0
    ) -> Result:
        """`run` gives a rate and a note. A shared machine's speed drifts, so they take turns."""
        rates, usual = [], [self._rate_of(self._baseline)]
        for _ in range(ROUNDS):
            rate, note = run()
            rates.append(rate)
            usual.append(self._rate_of(self._baseline))
        multiples = np.divide(rates, [np.mean(around) for around in pairwise(usual)])
        lowest, times, highest = np.quantile(multiples, [0, 0.5, 1]).tolist()
        return Result(
            name,
            f"{np.median(rates):,.0f} rows/s: {times:.1f} x ({lowest:.1f} to {highest:.1f})",
            f"{target} x baseline" * bool(target),
            f"baseline {np.median(usual):,.0f} rows/s; {note}",
            times >= target if target else None,
        )

    def embedded(self) -> Iterator[Result]:
        def run(media_type: str) -> tuple[float, str]:
            with copy_of(self._trained) as product:
                return self._timed(product, media_type, 0)

        for name, media_type, target in (("JSON", JSON, 5), ("CSV", CSV, 7)):
            yield self.beside_baseline(
                f"Cards as {name}, embedded", partial(run, media_type), target
            )

    def large(self) -> Iterator[Result]:
        backup = self._scratch / "cards.backup"
        shutil.rmtree(backup, ignore_errors=True)
        Installation(self._trained).run("backup", str(backup))

        def run(workers: int) -> tuple[float, str]:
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
                return self._timed(product, JSON, workers)

        for workers in (1, 2):
            name = f"Cards as JSON, PostgreSQL, {workers} worker{'s' * (workers > 1)}"
            yield self.beside_baseline(name, partial(run, workers), 4)

    def webhooks(self) -> Iterator[Result]:
        (body,) = as_bodies(self._live[:BATCH_ROWS], baselines.INPUTS)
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

    @cached_property
    def _baseline(self) -> Baseline:
        folder = self._scratch / "baseline"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return baselines.baseline(self._history, folder)

    def _timed(self, product: Installation, media_type: str, workers: int) -> tuple[float, str]:
        first, *rest = as_bodies(self._live, baselines.INPUTS, media_type)
        before = product.database_bytes()
        with running(product, workers) as server:
            server.send([first], media_type)
            seconds, alerts = server.send(rest, media_type)
        size = (product.database_bytes() - before) // LIVE_ROWS
        return len(rest) * BATCH_ROWS / seconds, f"{alerts:,} alerts; {size:,} bytes a row"

    def _rate_of(self, baseline: Baseline) -> float:
        bodies = as_bodies(self._live[: BASELINE_BATCHES * BATCH_ROWS], baselines.INPUTS)
        return BATCH_ROWS / baseline.seconds_a_batch(bodies)
