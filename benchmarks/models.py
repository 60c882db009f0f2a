"""Print each model target beside its baseline."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import cards, handbook
from benchmarks.results import Result, report

MEASUREMENTS = {
    "protocol": handbook.protocol,
    "commands": handbook.through_commands,
    "late-labels": handbook.late_labels,
    "folds": cards.five_folds,
    "last-fifth": cards.last_fifth,
}


def measure(names: list[str], data: Path) -> Iterator[Result]:
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            yield from MEASUREMENTS[name](data, Path(scratch))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with {cards.FILE} and {handbook.FILE}")
    parser.add_argument("--only", nargs="+", choices=list(MEASUREMENTS), default=list(MEASUREMENTS))
    options = parser.parse_args()

    report(measure(options.only, options.data))


if __name__ == "__main__":
    main()
