"""Figures from the outcomes of one run. A share of no orders is NaN."""

import pandas as pd

from benchmarks.shop.plans import FRAUD_FEE, HELD_GOOD_COST, MARGIN, REVIEW_COST, Kind


def were_flagged(outcomes: pd.DataFrame) -> pd.Series:
    return outcomes["held"] | outcomes["declined"]


def were_rejected(outcomes: pd.DataFrame) -> pd.Series:
    return (outcomes["held"] & outcomes["said_fraud"]) | outcomes["declined"]


def costs(outcomes: pd.DataFrame) -> dict[str, float]:
    """Each part as a share of the cost with no review.

    An order that was not held has shipped, so a verdict on it neither saves nor loses it. A good
    order that is declined costs its margin, and also what holding it would.
    """
    fraud, amount = outcomes["is_fraud"], outcomes["amount"]
    rejected, loss = were_rejected(outcomes), amount + FRAUD_FEE
    parts = {
        "reviews": REVIEW_COST * outcomes["reviewed"].sum(),
        "held good orders": HELD_GOOD_COST * (were_flagged(outcomes) & ~fraud).sum(),
        "false declines": MARGIN * amount[rejected & ~fraud].sum(),
        "fraud let through": loss[fraud & ~rejected].sum(),
    }
    return {name: float(part / loss[fraud].sum()) for name, part in parts.items()}


def total_cost(outcomes: pd.DataFrame) -> float:
    return sum(costs(outcomes).values())


def in_weeks(outcomes: pd.DataFrame, first: int, last: int) -> pd.DataFrame:
    """No rows if the run ended before the last of these live weeks."""
    week = outcomes["day"] // 7 + 1
    return outcomes[week.between(first, last) & (week.max() >= last)]


def in_its_weeks(outcomes: pd.DataFrame, kind: Kind, first: int, last: int) -> pd.DataFrame:
    """All orders of these weeks, counted from the one in which the kind starts."""
    before = (kind.first_week or 1) - 1
    return in_weeks(outcomes, before + first, before + last)


def share(outcomes: pd.DataFrame, column: str, *names: str) -> float:
    """The share of these kinds' orders that were `alerted`, or `held`."""
    return float(outcomes.loc[outcomes["kind"].isin(names), column].mean())


def scores_over_frauds(outcomes: pd.DataFrame) -> float:
    frauds = outcomes["is_fraud"].sum()
    return float(outcomes["score"].sum() / frauds) if frauds else float("nan")
