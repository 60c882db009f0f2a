"""What `/metrics` said of the last 28 days at each week's end, against the truth."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmarks.coverage import PERIOD, WIDEST, coverage
from benchmarks.results import Result
from benchmarks.shop.figures import were_flagged, were_rejected
from benchmarks.shop.plans import FRAUD_FEE
from scoring.evaluation.intervals import Estimate

Answers = list[dict[str, Any]]


def results(name: str, runs: list[tuple[pd.DataFrame, Answers]]) -> Iterator[Result]:
    """Given each run's outcomes, and its replies with the `day` on which each was given."""
    asked = [
        (reply, _truths(outcomes, reply["day"])) for outcomes, replies in runs for reply in replies
    ]
    for figure in asked[0][1] if asked else ():
        pairs = [(_estimate(reply[figure]), truths[figure]) for reply, truths in asked]
        yield coverage(
            f"{name}: the last 28 days' {figure.replace('_', ' ')}", pairs, WIDEST.get(figure)
        )


def _truths(outcomes: pd.DataFrame, day: int) -> dict[str, float]:
    orders = outcomes[outcomes["day"].between(day - PERIOD, day, inclusive="left")]
    frauds = orders[orders["is_fraud"]]
    # An alert that was still open then has been decided since, so the loss is judged a little late.
    lost, good = frauds[~were_rejected(frauds)], orders[~orders["is_fraud"]]
    return {
        "precision": orders["is_fraud"][were_flagged(orders)].mean(),
        "recall": were_flagged(frauds).mean(),
        "fraud_rate": orders["is_fraud"].mean(),
        "fraud_loss": (lost["amount"] + FRAUD_FEE).sum(),
        "false_declines": were_rejected(good).sum(),
    }


def _estimate(reply: dict[str, Any]) -> Estimate:
    value, low, high = (
        None if reply[each] is None else float(reply[each]) for each in ("value", "low", "high")
    )
    return Estimate(value, low, high)
