"""Run a simulated shop through the product, beside release 0.2.0 and plain scikit-learn."""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from benchmarks.results import report
from benchmarks.shop import runs, targets, weekly
from benchmarks.shop.plans import LIVE_WEEKS, SHOPS
from benchmarks.shop.runs import METHODS, RELEASE, Record, Run


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shop", description=__doc__)
    add = parser.add_argument
    add(
        "--methods",
        nargs="+",
        choices=METHODS,
        default=["product", RELEASE, "scikit-learn"],
        help="the first is judged; `oracle` is scikit-learn told every true label at once",
    )
    add("--shops", nargs="+", choices=SHOPS, default=["new-fraud", "nothing-new"])
    add("--seeds", nargs="+", type=int, default=[1, 2, 3])
    add("--weeks", type=int, choices=range(1, LIVE_WEEKS + 1), default=LIVE_WEEKS, metavar="WEEKS")
    add("--jobs", type=int, default=1, help="runs at once, on a core each")
    add("--results", type=Path, metavar="FOLDER", help="keep runs here, and reuse those it has")
    add("--again", action="store_true", help="make the first method's runs even if they are kept")
    add("--kept-only", action="store_true", help="report the kept runs, and make none")
    add("--keep-data", action="store_true", help="keep the product's data folders with the runs")
    add("--weekly", action="store_true", help="print each run week by week")
    options = parser.parse_args()
    if (options.keep_data or options.kept_only) and not options.results:
        parser.error("--keep-data and --kept-only need --results")
    return options


def gather(options: argparse.Namespace, results: Path) -> dict[Run, Record]:
    def obtain(run: Run) -> Record | None:
        record = runs.read(run, results, options.weeks)
        is_stale = options.again and run.method == options.methods[0]
        if (record is None or is_stale) and not options.kept_only:
            print(f"Running {run} ...", file=sys.stderr)
            runs.launch(run, results, options.weeks, keep_data=options.keep_data)
            record = runs.read(run, results, options.weeks)
            assert record
            weekly.table(run, record).to_csv(run.path(results, ".csv"), index=False)
        return record

    wanted = [
        Run(method, shop, seed)
        for shop, seed, method in product(options.shops, options.seeds, options.methods)
    ]
    results.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        records = zip(wanted, pool.map(obtain, wanted), strict=True)
        return {run: record for run, record in records if record}


def main() -> None:
    options = parse()
    with tempfile.TemporaryDirectory() as scratch:
        records = gather(options, (options.results or Path(scratch)).resolve())
    for run, record in records.items():
        print(weekly.summary(run, record), end="\n\n")
        if options.weekly:
            print(weekly.table(run, record).to_string(index=False), end="\n\n")
    report(targets.results(records, options.weeks))


if __name__ == "__main__":
    main()
