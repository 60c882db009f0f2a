"""Import a large file, kill the command half-way, and run it again."""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.installation import MANAGE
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


def peak_mb(process: subprocess.Popen[bytes]) -> int:
    return os.wait4(process.pid, 0)[2].ru_maxrss // 1024


def measure(rows: int, folder: Path) -> Iterator[Result]:
    write_payments(path := folder / "payments.csv", rows)
    command = [sys.executable, str(MANAGE), "import_transactions", str(path), "--history", "--json"]
    env = {name: each for name, each in os.environ.items() if not name.startswith("REVIEWQUEUE_")}
    env["REVIEWQUEUE_DATA_DIR"] = str(data := folder / "data")

    started, first = time.perf_counter(), subprocess.Popen(command, env=env)
    while stored(data) < rows // 2 and first.poll() is None:
        time.sleep(0.5)
    first.kill()
    peak, at_kill = peak_mb(first), stored(data)
    second = subprocess.Popen(command, env=env, stdout=subprocess.PIPE)
    batch = json.loads(second.stdout.read() if second.stdout else "")
    peak, seconds = max(peak, peak_mb(second)), time.perf_counter() - started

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
