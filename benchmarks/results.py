"""Measured figures, and printing them."""

import sys
from collections.abc import Iterable
from typing import NamedTuple, NoReturn


class Result(NamedTuple):
    figure: str
    measured: str
    target: str = ""
    beside: str = ""
    # None where there is no target.
    met: bool | None = None


def report(results: Iterable[Result]) -> NoReturn:
    """Print a table as they come, and exit with 1 if any target is missed."""
    print("| Figure | Measured | Target | Beside it | |\n|---|---|---|---|---|")
    missed = False
    for *cells, met in results:
        verdict = "" if met is None else "met" if met else "MISSED"
        missed |= verdict == "MISSED"
        print(f"| {' | '.join(map(str, cells))} | {verdict} |", flush=True)
    sys.exit(missed)
