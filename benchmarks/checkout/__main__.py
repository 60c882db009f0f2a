"""Time single payments under load and beside other work, against an earlier release."""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from benchmarks.checkout.feeds import export_seconds, webhook_rate
from benchmarks.checkout.measuring import Checkout
from benchmarks.checkout.shop import installations
from benchmarks.installation import Installation
from benchmarks.results import Result, report

PARTS = ("feeds", "throughput", "oversized", "disturbances")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="a checkout of that release, with its `.venv`")
    parser.add_argument("--payments", type=int, default=2_000_000)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="keep the stored payments here, to measure again")
    parser.add_argument(
        "--database-url", default="", help="an empty PostgreSQL database; default: SQLite"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch, url = (options.keep or Path(temporary)).resolve(), options.database_url
        this, earlier = installations(scratch, options.earlier.resolve(), url, options.payments)
        checkout = Checkout(this, earlier)
        parts = {
            "throughput": checkout.throughput(),
            "oversized": checkout.oversized(),
            "disturbances": checkout.disturbances(),
            "feeds": _feeds(this, earlier),
        }
        # 0.2.0 cannot export from SQLite after a thousand single payments. Disturbances change
        # the payments and the model of only one release.
        report(chain.from_iterable(parts[name] for name in PARTS if name in options.only))


def _feeds(this: Installation, earlier: Installation) -> Iterator[Result]:
    then, now = export_seconds(earlier), export_seconds(this)
    beside = f"{now:.1f} s against {then:.1f}"
    yield Result("`export scores`", f"{then / now:.1f}x", "5x", beside, then / now >= 5)
    then, now = webhook_rate(earlier), webhook_rate(this)
    beside = f"{now:,.0f} a second against {then:,.0f}"
    yield Result("Webhooks", f"{now / then:.1f}x", "2x", beside, now / then >= 2)


if __name__ == "__main__":
    main()
