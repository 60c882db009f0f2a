"""Print how fast payments are stored and scored, beside a baseline build and a bare loop."""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

from benchmarks import cards, handbook
from benchmarks.results import report
from benchmarks.speed.card_rows import CardRows
from benchmarks.speed.handbook_rows import HandbookRows

PARTS = (
    "baselines",
    "embedded",
    "large",
    "webhooks",
    "batches",
    "growth",
    "single_payments",
    "verdicts",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with {cards.FILE} and {handbook.FILE}")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="keep the stored payments here, to measure again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()
        scratch.mkdir(parents=True, exist_ok=True)
        card_rows = CardRows(options.data, scratch)
        handbook_rows = HandbookRows(options.data, scratch, card_rows)
        parts = (
            getattr(card_rows if hasattr(card_rows, name) else handbook_rows, name)()
            for name in options.only
        )
        report(chain.from_iterable(parts))


if __name__ == "__main__":
    main()
