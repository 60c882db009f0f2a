"""The tab that shows how long the team's chargebacks take to come."""

from typing import Any

import numpy as np

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.payments import MICROSECONDS_A_DAY, from_microseconds
from reviewqueue.web.parts.charts import Axis, Chart, Series
from reviewqueue.web.parts.formats import percent
from scoring.evaluation.delays import PRIOR_WEIGHT, prior_delay

SHORTEST_CHART = 60


def delay_context() -> dict[str, Any]:
    knowledge = Knowledge()
    reporting, delay, rollups = (
        knowledge.reporting,
        knowledge.reporting.delay,
        knowledge.decisions.days,
    )
    # The frauds of a fully labelled export say nothing of delay, unless they have dates.
    is_awaited = np.isin(knowledge.chargebacks.periods, rollups.periods[~rollups.is_labelled])
    is_listed = delay.chargebacks > 0 or (is_awaited & knowledge.chargebacks.is_fraud).any()
    has_list = bool(is_listed and np.isfinite(reporting.until))
    days = np.arange(0, max(SHORTEST_CHART, delay.days_until(0.98)) + 1, dtype=float)
    curves = {"Yours": delay} if has_list else {}
    shares = {
        name: each.reported_by(days).tolist()
        for name, each in (curves | {"One processor's published figures": prior_delay()}).items()
    }
    chart = Chart(
        "delay",
        "The share of chargebacks that have come, by the payment's age"
        + ("" if has_list else ": one processor's published figures"),
        ["Days after the payment", *shares],
        [
            [f"{day:.0f}", *map(percent, row)]
            for day, *row in zip(days, *shares.values(), strict=True)
        ],
        Axis("Days after the payment"),
        Axis("Chargebacks that have come", "percent"),
        [Series(name, days.tolist(), values) for name, values in shares.items()],
    )
    return {
        "chart": chart,
        "dated": delay.chargebacks,
        "is_own": delay.chargebacks > 3 * PRIOR_WEIGHT,
        "half": round(delay.days_until(0.5)),
        "nearly_all": round(delay.days_until(0.95)),
        "newest": has_list and from_microseconds(round(reporting.until * MICROSECONDS_A_DAY)),
        "complete_after": reporting.complete_after,
    }
