"""Time every page, form, API route and command on a small and a large installation."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.everything.timings import Walk
from benchmarks.everything.walking import walk
from benchmarks.results import Result, report

# CPU time is counted in steps of 10 ms, so ratios are taken from no less than this.
LEAST_MS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="two data folders, which it changes")
    parser.add_argument("--payments", nargs=2, type=int, default=(100_000, 2_000_000))
    parser.add_argument(
        "--database-urls", nargs=2, default=("", ""), help="on PostgreSQL, one for each"
    )
    options = parser.parse_args()
    if len(options.folders) not in (0, 2):
        parser.error("give a small and a large data folder, or none")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        folders = options.folders or [scratch / "small", scratch / "large"]
        small, large = (
            walk(scratch, folder.resolve(), payments, url)
            for folder, payments, url in zip(
                folders, options.payments, options.database_urls, strict=True
            )
        )
    report(compared(small, large))


def compared(small: Walk, large: Walk) -> Iterator[Result]:
    """The one whose time grew most comes first."""
    ratios = {
        name: max(timing.again, LEAST_MS) / max(small.timings[name].again, LEAST_MS)
        for name, timing in large.timings.items()
        if name in small.timings
    }
    for name in sorted(ratios, key=ratios.__getitem__, reverse=True):
        few, many = small.timings[name], large.timings[name]
        beside = (
            f"{many.again:,.0f} ms against {few.again:,.0f}; "
            f"at first {many.first:,.0f} against {few.first:,.0f}"
        )
        yield Result(f"`{name}`", f"{ratios[name]:.1f}x", beside=beside)
    alone = dict.fromkeys(small.timings.keys() ^ large.timings.keys(), "on only one of the two")
    for name, why in sorted((alone | small.missed | large.missed).items()):
        yield Result(f"`{name}`", "not timed", beside=why)


if __name__ == "__main__":
    main()
