"""Print how often the intervals hold, what the rules cost, and how quick the dashboards are."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from benchmarks import card_costs, cards, coverage, serving
from benchmarks.results import Result, report

PARTS = ("intervals", "costs", "speed")


def measure(options: argparse.Namespace) -> Iterator[Result]:
    if "intervals" in options.only:
        yield from coverage.measure()
    if "costs" in options.only:
        yield from card_costs.measure(options.data)
    if "speed" in options.only:
        with serving.scratch_settings(options):
            from benchmarks import dashboards

            yield from dashboards.measure(options.payments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with {cards.FILE}")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--payments", type=int, default=10_000_000, help="for speed")
    serving.add_database_arguments(parser)
    report(measure(parser.parse_args()))


if __name__ == "__main__":
    main()
