"""Print what rules add to checkout, and how long a backtest takes."""

import argparse
from collections.abc import Iterator

from benchmarks import serving
from benchmarks.results import Result, report


def measure(options: argparse.Namespace) -> Iterator[Result]:
    with serving.scratch_settings(options):
        from benchmarks import rule_speed

        yield from rule_speed.measure(options.payments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--payments", type=int, default=1_000_000)
    serving.add_database_arguments(parser)
    report(measure(parser.parse_args()))


if __name__ == "__main__":
    main()
