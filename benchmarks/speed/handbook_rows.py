"""Handbook rows, which have history features: batches, growth, single payments and verdicts."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from benchmarks.handbook import DELAY_DAYS, FIELDS, read_handbook
from benchmarks.installation import Installation
from benchmarks.results import Result
from benchmarks.serving import latency, milliseconds
from benchmarks.speed.card_rows import CardRows
from benchmarks.speed.running import BATCH_ROWS, Running, as_bodies, copy_of, prepared, running

# 105 days hold a million payments.
STORED_DAYS, FEW_DAYS, TIMED_BATCHES = 105, 30, 20
BUSY_MERCHANT, BUSY_PAYMENTS, SINGLE_PAYMENTS = "busy", 200_000, 300


class HandbookRows:
    def __init__(self, data: Path, scratch: Path, cards: CardRows) -> None:
        rows, self._scratch, self._cards = read_handbook(data), scratch, cards
        self._day = rows["TX_TIME_DAYS"]
        self._rows = rows[list(FIELDS.values())].astype({"customer": str, "merchant": str})
        self._live = self._rows[self._day >= STORED_DAYS].drop(columns="label")

    def batches(self) -> Iterator[Result]:
        def run() -> tuple[float, str]:
            seconds, alerts, _ = self._timed(self._million)
            return TIMED_BATCHES * BATCH_ROWS / seconds, f"{alerts:,} alerts"

        yield self._cards.beside_baseline("Handbook, a million stored", run, 4)

    def growth(self) -> Iterator[Result]:
        (few, _, small), (many, _, large) = map(self._timed, (self._few_days, self._ten_times))
        days = f"{10 * FEW_DAYS} days stored against {FEW_DAYS}"
        times = f"{many / TIMED_BATCHES:.2f} s against {few / TIMED_BATCHES:.2f} s"
        for name, ratio, beside in (
            ("Time a batch", many / few, times),
            ("Memory", large / small, f"{large:.0f} MB against {small:.0f} MB"),
        ):
            yield Result(f"{name}, {days}", f"{ratio:.2f} x", "1.5 x", beside, ratio <= 1.5)

    def single_payments(self) -> Iterator[Result]:
        (body,) = as_bodies(self._live[: 2 * SINGLE_PAYMENTS + 10], [])
        rows = orjson.loads(body)["transactions"]
        for row in rows[1::2]:
            row["merchant"] = BUSY_MERCHANT
        with copy_of(self._with_a_busy_merchant) as product, running(product) as server:
            # The embedded worker is still starting, and would be timed too.
            time.sleep(5)
            client = server.client()
            times = [milliseconds(partial(client.call, "score", row)) for row in rows]
        first = f"; a server's first takes {times[0] / 1000:.1f} s"
        yield latency("`POST /score`", times[10::2], 30, first)
        yield latency(f"`POST /score`, a merchant with {BUSY_PAYMENTS:,}", times[11::2], 30)

    def verdicts(self) -> Iterator[Result]:
        bodies = as_bodies(self._live[: 29 * BATCH_ROWS], [])
        with copy_of(self._million) as product, running(product) as server:
            server.send(bodies[:4])
            # The same days again, under other ids.
            rest = self._live.assign(id="again-" + self._live["id"].astype(str))
            loads: dict[str, Callable[[], object]] = {
                "25 batches over HTTP": lambda: server.send(bodies[4:]),
                "an import": lambda: product.load("import_transactions", rest),
                "training": lambda: product.run("train"),
            }
            for name, load in loads.items():
                started, times = time.perf_counter(), _verdicts_during(load, server)
                seconds = time.perf_counter() - started
                note = f", longest {max(times):.0f} ms, of {len(times)} in {seconds:.0f} s"
                yield latency(f"Verdict to next, during {name}", times, 250, note)

    @cached_property
    def _few_days(self) -> Path:
        def fill(product: Installation) -> None:
            recent = self._day.between(STORED_DAYS - FEW_DAYS, STORED_DAYS - 1)
            _load_history(product, self._rows[recent])
            product.run("train", "--activate")

        return prepared(self._scratch / "handbook-few", fill)

    @cached_property
    def _million(self) -> Path:
        earlier = self._rows[self._day < STORED_DAYS - FEW_DAYS]
        fill = partial(_load_history, rows=earlier)
        return prepared(self._scratch / "handbook-million", fill, self._few_days)

    @cached_property
    def _ten_times(self) -> Path:
        def fill(product: Installation) -> None:
            for back in range(STORED_DAYS, 10 * FEW_DAYS, STORED_DAYS):
                days = min(STORED_DAYS, 10 * FEW_DAYS - back)
                rows = self._rows[self._day.between(STORED_DAYS - days, STORED_DAYS - 1)]
                earlier = rows["occurred_at"] - pd.Timedelta(days=back)
                ids = f"{back}-" + rows["id"].astype(str)
                _load_history(product, rows.assign(id=ids, occurred_at=earlier))

        return prepared(self._scratch / "handbook-many", fill, self._million)

    @cached_property
    def _with_a_busy_merchant(self) -> Path:
        def fill(product: Installation) -> None:
            month = self._rows[self._day.between(STORED_DAYS - 30, STORED_DAYS - 1)]
            rows = month.sample(BUSY_PAYMENTS, random_state=7).sort_index()
            guests = np.arange(len(rows)) % 50_000
            fields = {"id": "busy-" + rows["id"].astype(str), "customer": guests + 10**6}
            _load_history(product, rows.assign(merchant=BUSY_MERCHANT, **fields))

        return prepared(self._scratch / "handbook-busy", fill, self._million)

    def _timed(self, folder: Path) -> tuple[float, int, float]:
        """Seconds, alerts, and the megabytes that the server and its worker then hold."""
        first, *rest = as_bodies(self._live[: (TIMED_BATCHES + 1) * BATCH_ROWS], [])
        with copy_of(folder) as product, running(product) as server:
            server.send([first])
            return *server.send(rest), server.megabytes()


def _load_history(product: Installation, rows: pd.DataFrame) -> None:
    known_at = rows["occurred_at"] + pd.Timedelta(days=DELAY_DAYS)
    product.load("import_transactions", rows.assign(labelled_at=known_at), "--history")


def _verdicts_during(load: Callable[[], object], server: Running) -> list[float]:
    browser, times = server.client(), []
    at = browser.visit("/alerts/next", go="")
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(load)
        while not work.done():
            started = time.perf_counter()
            at = browser.visit(f"{at}/verdict", verdict="legitimate")
            times.append(1000 * (time.perf_counter() - started))
            # Quicker than any analyst, and slow enough not to be the load itself.
            time.sleep(0.1)
        work.result()
    return times
