"""One run week by week, to see why a figure came out as it did."""

import pandas as pd

from benchmarks.shop import figures
from benchmarks.shop.plans import SHOPS, Plan
from benchmarks.shop.runs import Record, Run


def summary(run: Run, record: Record) -> str:
    parts = ", ".join(f"{name} {part:.1%}" for name, part in figures.costs(record.outcomes).items())
    trainings = record.trainings
    failed = (trainings["note"] != "").sum()
    live = trainings["went_live"].sum()
    return (
        f"{run}: cost {figures.total_cost(record.outcomes):.1%} ({parts}). "
        f"Trainings: {live} went live, {len(trainings) - live - failed} held back, "
        f"{failed} failed; {trainings['cpu_seconds'].mean():.1f} s each. "
        f"{record.cpu_seconds:.0f} s of CPU in all."
    )


def table(run: Run, record: Record) -> pd.DataFrame:
    """By the week of the order. A kind's column is its alerts over its orders."""
    weeks = record.outcomes.groupby((record.outcomes["day"] // 7 + 1).astype(int))
    rows = [{"week": week} | _row(SHOPS[run.shop], outcomes) for week, outcomes in weeks]
    return pd.DataFrame(rows)


def _row(plan: Plan, outcomes: pd.DataFrame) -> dict[str, object]:
    alerts = outcomes[outcomes["alerted"] & ~outcomes["declined"]]
    row: dict[str, object] = {
        "version": outcomes["version"].iloc[-1],
        "held": alerts["held"].sum(),
        "declined": outcomes["declined"].sum(),
        "checks": (~alerts["held"]).sum(),
        "reviewed": alerts["reviewed"].sum(),
        "expired": (~alerts["reviewed"]).sum(),
        "cost": f"{figures.total_cost(outcomes):.0%}",
        "scores/frauds": f"{figures.scores_over_frauds(outcomes):.2f}",
    }
    for kind in (*plan.old_frauds, *plan.new_frauds, *plan.promotions):
        alerted = outcomes.loc[outcomes["kind"] == kind.name, "alerted"]
        heading = " ".join(kind.name.split()[:2])
        row[heading] = f"{alerted.sum()}/{len(alerted)}" if len(alerted) else ""
    return row
