"""Import a large file, kill the command half-way, and run it again."""

import argparse
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.installation import Installation, wait_for
from benchmarks.results import Result, report

AT_ONCE, MOST_MB = 100_000, 1_000


def write_payments(path: Path, rows: int) -> None:
    """Simulated, and with no ids, since making those takes the most memory."""
    random = np.random.default_rng(0)
    for start in range(0, rows, AT_ONCE):
        size = min(AT_ONCE, rows - start)
        columns = {
            "occurred_at": 1_767_225_600 + 3 * np.arange(start, start + size),
            "amount": random.lognormal(4, 1, size).round(2),
            "customer": random.integers(200_000, size=size),
            "merchant": random.integers(5_000, size=size),
            "channel": random.choice(["web", "app", "phone"], size),
            "risk": random.random(size).round(4),
            "label": random.random(size) < 0.005,
        }
        pd.DataFrame(columns).to_csv(path, mode="a", header=not start, index=False)


def stored(folder: Path) -> int:
    for path in folder.glob("*.sqlite3"):
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as database:
            return (
                database.execute("SELECT max(id) FROM transactions_transaction").fetchone()[0] or 0
            )
    return 0


def measure(rows: int, folder: Path) -> Iterator[Result]:
    write_payments(path := folder / "payments.csv", rows)
    product, command = (
        Installation(folder),
        ("import_transactions", str(path), "--history", "--json"),
    )
    data, started, first = product.data, time.perf_counter(), product.start(*command)
    while stored(data) < rows // 2 and first.poll() is None:
        time.sleep(0.5)
    first.kill()
    peak, at_kill = wait_for(first)[1], stored(data)
    second = product.run(*command)
    batch, seconds = second.json, time.perf_counter() - started
    peak = round(1000 * max(peak, second.peak_gb))

    yield Result("Peak memory", f"{peak} MB", f"{MOST_MB:,} MB", f"{seconds:.0f} s", peak < MOST_MB)
    is_whole = (batch["id"], batch["accepted"], stored(data)) == (1, rows, rows)
    yield Result(
        "Rows stored", f"{stored(data):,}", f"{rows:,}", f"killed at {at_kill:,}", is_whole
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    with tempfile.TemporaryDirectory() as folder:
        report(measure(parser.parse_args().rows, Path(folder)))


if __name__ == "__main__":
    main()
