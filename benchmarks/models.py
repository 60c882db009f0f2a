"""Print each model target beside its baseline."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import cards, handbook

MEASUREMENTS = {
    "protocol": handbook.protocol,
    "commands": handbook.through_commands,
    "late-labels": handbook.late_labels,
    "folds": cards.five_folds,
    "last-fifth": cards.last_fifth,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with {cards.FILE} and {handbook.FILE}")
    parser.add_argument("--only", nargs="+", choices=list(MEASUREMENTS), default=list(MEASUREMENTS))
    options = parser.parse_args()

    print("| Figure | Measured | Target | Baseline | |\n|---|---|---|---|---|")
    missed = False
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            for *cells, met in MEASUREMENTS[name](options.data, Path(scratch)):
                verdict = "" if met is None else "met" if met else "MISSED"
                missed |= verdict == "MISSED"
                print(f"| {' | '.join(map(str, cells))} | {verdict} |", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
