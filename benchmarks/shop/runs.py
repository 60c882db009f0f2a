"""One method in one shop with one seed, in a process of its own, and the files that it leaves."""

import gc
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import django
import pandas as pd

from benchmarks.shop.days import Method, run_shop
from benchmarks.shop.orders import SENT, simulate
from benchmarks.shop.plans import SHOPS

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "3a82e48"
# Each method, and the days between its trainings. The release's take minutes each.
# A product that is never trained again has the miscalibrated model of a team that does not retrain.
METHODS = {
    "product": 7,
    "product-declining": 7,
    "product-daily": 1,
    "product-untrained": 365,
    RELEASE: 28,
    "scikit-learn": 7,
    "oracle": 7,
}


class Run(NamedTuple):
    method: str
    shop: str
    seed: int

    def __str__(self) -> str:
        return f"{self.method}, {self.shop}, seed {self.seed}"

    def path(self, results: Path, suffix: str) -> Path:
        return results / f"{self.method}_{self.shop}_{self.seed}{suffix}"


class Record(NamedTuple):
    # A row for each live order, as `run_shop` gives it.
    outcomes: pd.DataFrame
    trainings: pd.DataFrame
    cpu_seconds: float
    answers: list[dict[str, Any]]


def read(run: Run, results: Path, weeks: int) -> Record | None:
    """The run's first weeks, if it has been made and went that far."""
    path = run.path(results, ".json")
    details: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {"weeks": 0}
    if details["weeks"] < weeks:
        return None
    tables = pd.read_parquet(run.path(results, ".parquet")), pd.DataFrame(details["trainings"])
    outcomes, trainings = (each[each["day"] < 7 * weeks] for each in tables)
    answers = [each for each in details.get("answers", []) if each["day"] <= 7 * weeks]
    return Record(outcomes, trainings, details["cpu_seconds"], answers)


def launch(run: Run, results: Path, weeks: int, *, keep_data: bool) -> None:
    run.path(results, ".json").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        checkout, data = ROOT, Path(scratch, "data")
        if run.method == RELEASE:
            _unpack_release(checkout := Path(scratch))
        if keep_data:
            data = run.path(results, ".data")
            shutil.rmtree(data, ignore_errors=True)
        env = {name: value for name, value in os.environ.items() if "REVIEWQUEUE_" not in name} | {
            "OMP_NUM_THREADS": "1",
            "DJANGO_SETTINGS_MODULE": "reviewqueue.config.settings",
            "REVIEWQUEUE_DATA_DIR": str(data),
        }
        arguments = json.dumps([run, str(results), weeks, str(checkout)])
        if subprocess.call([sys.executable, "-m", __name__, arguments], cwd=ROOT, env=env):
            raise SystemExit(f"The run of {run} failed.")


def _unpack_release(folder: Path) -> None:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE)
    if archive.returncode:
        raise SystemExit(f"The method {RELEASE} needs a git clone that has that commit.")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)


def _carry_out(run: Run, results: Path, weeks: int, checkout: str) -> None:
    # The product gives spot checks their turns by this generator.
    random.seed(run.seed)
    orders = simulate(SHOPS[run.shop], run.seed)
    method = _method(run.method, orders, checkout)
    outcomes = run_shop(orders, method, weeks, SHOPS[run.shop].reviews_a_weekday)
    outcomes.to_parquet(run.path(results, ".parquet"))
    details: dict[str, Any] = {"weeks": weeks, "cpu_seconds": time.process_time()}
    details |= {"trainings": method.trainings(), "answers": method.answers}
    run.path(results, ".json").write_text(json.dumps(details, indent=1))


def _method(name: str, orders: pd.DataFrame, checkout: str) -> Method:
    if name in ("scikit-learn", "oracle"):
        from benchmarks.shop.plain import Plain

        known = set(orders.index[orders["is_fraud"]]) if name == "oracle" else ()
        return Plain(orders[SENT], METHODS[name], known)
    # Celery puts the working folder first on the path, so that must be the checkout too.
    os.chdir(checkout)
    sys.path.insert(0, checkout)
    # As the product's own entry point does.
    gc.set_threshold(100_000)
    django.setup()
    from benchmarks.shop.product import Declining, Product, Release

    return {RELEASE: Release, "product-declining": Declining}.get(name, Product)(METHODS[name])


if __name__ == "__main__":
    fields, folder, *rest = json.loads(sys.argv[1])
    _carry_out(Run(*fields), Path(folder), *rest)
