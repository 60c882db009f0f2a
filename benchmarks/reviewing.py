"""Time the analyst's pages with 100,000 open alerts over a million simulated payments."""

import argparse
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks import serving
from benchmarks.results import Result, report

REQUESTS, WARM_UP, TARGET_MS = 200, 5, 100


def measure(browser: serving.Browser, alerts: int) -> Iterator[Result]:
    random, at = np.random.default_rng(7), browser.visit("/alerts/next", go="")

    def decide() -> str:
        nonlocal at
        at = browser.visit(f"{at}/verdict", verdict="legitimate")
        return at

    work: dict[str, Callable[[], str]] = {
        "Queue": lambda: browser.visit("/"),
        "Queue, filtered and sorted": lambda: browser.visit("/?min_score=0.95&sort=amount"),
        "Queue, overdue": lambda: browser.visit("/?view=overdue"),
        "Search for a customer": lambda: browser.visit(f"/?q=c{random.integers(1000)}"),
        "Alert page": lambda: browser.visit(f"/alerts/{random.integers(1, alerts)}"),
        "Verdict to next alert's page": decide,
    }
    for name, request in work.items():
        times = [serving.milliseconds(request) for _ in range(WARM_UP + REQUESTS)]
        yield serving.latency(f"{name}: 95th percentile", times[WARM_UP:], TARGET_MS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    serving.add_database_arguments(parser)
    with serving.scratch_settings(parser.parse_args()):
        from benchmarks import backlog

        session = backlog.prepare()
        with serving.server() as address:
            report(measure(serving.Browser(address, session), backlog.ALERTS))


if __name__ == "__main__":
    main()
