"""Cost against threshold, and what each point along it would do."""

from typing import Any
from urllib.parse import quote_plus

import numpy as np

from reviewqueue import money
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Objective, Policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.policy.samples import Sample
from reviewqueue.policy.wording import threshold_text
from reviewqueue.web.parts.charts import Area, Axis, Chart, Point, Series, threshold_axis
from reviewqueue.web.parts.formats import daily, interval, percent
from reviewqueue.web.parts.tables import Cell, daily_cell, money_cell, share_cell
from reviewqueue.web.threshold.forms import preview_link
from reviewqueue.web.threshold.links import sample_link
from scoring.arrays import Floats
from scoring.decisions.costs import CostCurve
from scoring.decisions.cutoffs import BySaving, Cutoff
from scoring.decisions.thresholds import cheapest
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.metrics import spread_thresholds

POINTS = 50
PARTS = {"Reviews": "reviews", "False alarms": "false_alarms", "Missed fraud": "missed_fraud"}


def cost_chart(
    sample: Sample, present: Policy, proposal: Proposal, currency: str
) -> dict[str, Any]:
    inputs, volume = proposal.inputs, proposal.validation.volume
    curve = sample.curve(inputs.measure, inputs.costs)
    is_saving = isinstance(inputs.measure, BySaving)
    markers = {"Proposed": proposal.choice.threshold}
    if cutoff_of(present).measure == inputs.measure:
        is_same = present.threshold == markers["Proposed"]
        markers = (
            {"Now and proposed": present.threshold}
            if is_same
            else markers | {"Now": present.threshold}
        )
    best = cheapest(curve)
    spread = [
        spread_thresholds(each, POINTS) for each in (curve.curve.legitimate, curve.curve.frauds)
    ]
    good = curve.about_as_good(best, np.concatenate(spread))
    thresholds = _shown_thresholds(
        curve, np.concatenate(spread), [*markers.values(), best], is_saving
    )
    lines = []
    if cutoff_of(present).measure != inputs.measure:
        # It flags by another measure, so it has a cost but no place on this axis.
        level = sample.cost(cutoff_of(present).review_only, inputs.costs).total / money.SCALE
        lines = [Series("Total now", [thresholds[0], thresholds[-1]], [level, level])]

    # Sorted once, so that each point is a look-up.
    volume.ranked(inputs.measure)
    by_hand = preview_link(inputs.aiming_at(Objective.MANUAL))
    latest, chosen_on = (sample_link(of, inputs.measure) for of in ("latest", "chosen_on"))
    costs, rows, stops = {each: curve.at(each) for each in thresholds}, [], []
    rates = sample.rates_at(inputs.measure, np.array(thresholds))
    for (threshold, cost), outcome in zip(costs.items(), rates, strict=True):
        cutoff = Cutoff(inputs.measure, threshold)
        shown, a_day = threshold_text(cutoff, currency), volume.alerts_per_day(cutoff)
        at = quote_plus(str(threshold))
        link, drill_down = f"{by_hand}&target={at}", f"{chosen_on}&threshold={at}"
        flagged = f"{drill_down}&flagged=True"
        rows.append(
            [
                Cell(shown, threshold, link),
                daily_cell(a_day, f"{latest}&threshold={at}&flagged=True"),
                share_cell(outcome.precision.value, flagged),
                share_cell(outcome.recall.value, f"{drill_down}&label=fraud"),
                money_cell(cost.reviews, currency, flagged),
                money_cell(cost.false_alarms, currency, f"{flagged}&label=legitimate"),
                money_cell(cost.missed_fraud, currency, f"{drill_down}&flagged=False&label=fraud"),
                money_cell(cost.total, currency, f"{drill_down}&costly=True"),
            ]
        )
        is_over = inputs.daily_capacity is not None and a_day > inputs.daily_capacity
        sums = {"caught": cost.caught_fraud, "missed": cost.missed_fraud, "cost": cost.total}
        stops.append(
            {"x": threshold, "link": link, "threshold": shown}
            | {"alerts": daily(a_day) + ", over capacity" * is_over}
            | _rate("precision", outcome.precision)
            | _rate("recall", outcome.recall)
            | {name: money.display_rounded(each, currency) for name, each in sums.items()}
        )

    is_calibrated = proposal.validation.version.is_calibrated
    chart = Chart(
        "cost",
        f"Cost at each threshold, in a backtest on {sample.payments:,} recent payments"
        + ", with no declines" * inputs.decline,
        ["Threshold", "Alerts a day", "Precision", "Recall", *PARTS, "Total"],
        rows[::-1],
        Axis(f"Threshold: expected saving ({currency})")
        if is_saving
        else threshold_axis(thresholds, is_calibrated=is_calibrated),
        Axis(f"Cost ({currency})"),
        [
            Series(
                name,
                thresholds,
                [getattr(each, part) / money.SCALE for each in costs.values()],
                stacked=True,
            )
            for name, part in PARTS.items()
        ]
        + lines,
        [Point(name, each, costs[each].total / money.SCALE) for name, each in markers.items()],
        [Area("About as good", max(good[0], thresholds[0]), min(good[1], thresholds[-1]))],
    )
    first = thresholds.index(proposal.choice.threshold)
    return {
        "chart": chart,
        "stops": stops,
        "first_stop": first,
        "stop": stops[first],
        "with_no_review": costs[best].with_no_review,
        "about_as_good": [Cutoff(inputs.measure, each) for each in good],
    }


def _rate(name: str, estimate: Estimate) -> dict[str, str]:
    note = f"of {estimate.count:,}: {interval(estimate)}" if estimate.count else "of none"
    note = "needs chargebacks" if estimate.missing else note
    return {name: percent(estimate.value), f"{name}_note": note}


def _shown_thresholds(
    curve: CostCurve, spread: Floats, markers: list[float], is_saving: bool
) -> list[float]:
    thresholds, marked = np.union1d(spread, markers), curve.totals(np.array(markers)).max()
    # Reviewing everything costs so much that it would flatten the part that matters.
    no_review = curve.at(markers[0]).with_no_review
    ceiling = max(1.5 * marked, min(1.5 * no_review, max(4 * marked, no_review / 4)))
    is_shown = curve.totals(thresholds) <= ceiling
    if is_saving and len(paying := thresholds[thresholds > 0]):
        # And a few very large payments would stretch this axis.
        is_shown &= thresholds <= max(float(np.median(paying)), *markers)
    shown: list[float] = thresholds[is_shown].tolist()
    return shown
