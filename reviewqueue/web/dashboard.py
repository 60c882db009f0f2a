"""The dashboard."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy
from reviewqueue.reports.drift import drift_of
from reviewqueue.reports.performance import Performance
from reviewqueue.transactions.completeness import complete_period
from reviewqueue.transactions.frames import payments_per_day
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.charts import Axis, Chart, Point, Series, allow_inline_styles, threshold_axis
from reviewqueue.web.formats import daily, interval, number, percent
from scoring.estimates import Estimate, Figures


class ThresholdQuery(forms.Form):
    threshold = forms.FloatField(required=False)


@allow_inline_styles
@page(PEOPLE)
def dashboard(request: SignedInRequest) -> HttpResponse:
    form = ThresholdQuery(request.GET)
    policy = active_policy()
    context: dict[str, Any] = {"policy": policy, "form": form}
    if policy:
        context |= _figures(policy, form.cleaned_data["threshold"] if form.is_valid() else None)
    return render(request, "dashboard.html", context)


def _figures(policy: Policy, tried: float | None) -> dict[str, Any]:
    performance = Performance(policy.version)
    if not (payments := len(performance.scores)):
        return {}
    here = performance.at(policy.threshold if tried is None else tried)
    curve = performance.curve(here.threshold)
    axis = threshold_axis(
        [each.threshold for each in curve], is_calibrated=policy.version.is_calibrated
    )
    name = "Now" if tried is None else "Tried"
    to_daily = payments_per_day() / payments
    return {
        "figures": here,
        "is_tried": tried is not None,
        "payments": payments,
        "performance": performance,
        "drift": drift_of(policy.version),
        "complete_period": complete_period(),
        "alerts_per_day": here.counts.flagged * to_daily,
        "rates_chart": _rates_chart(curve, here, axis, name),
        "volume_chart": _volume_chart(curve, here, axis, name, to_daily),
        "tradeoff_chart": _tradeoff_chart(performance, curve, here, name),
    }


def _rates_chart(curve: list[Figures], here: Figures, axis: Axis, name: str) -> Chart | None:
    def series(title: str, estimates: list[Estimate]) -> Series:
        values, lows, highs = zip(*((e.value, e.low, e.high) for e in estimates), strict=True)
        return Series(title, [each.threshold for each in curve], values, lows, highs)

    if all(each.precision.value is None and each.recall.value is None for each in curve):
        return None
    return Chart(
        "rates",
        "Precision and recall at each threshold",
        axis,
        Axis("Share (95% interval)", "percent"),
        [
            series("Precision", [each.precision for each in curve]),
            series("Recall", [each.recall for each in curve]),
        ],
        ["Threshold", "Precision", "95% interval", "Recall", "95% interval"],
        [
            [
                number(each.threshold),
                *(percent(each.precision.value), interval(each.precision)),
                *(percent(each.recall.value), interval(each.recall)),
            ]
            for each in reversed(curve)
        ],
        [Point(name, here.threshold, None)],
    )


def _volume_chart(
    curve: list[Figures], here: Figures, axis: Axis, name: str, to_daily: float
) -> Chart:
    rates = [each.counts.flagged * to_daily for each in curve]
    return Chart(
        "volume",
        "Alerts a day at each threshold",
        axis,
        Axis("Alerts a day", log=True),
        [Series("Alerts a day", [each.threshold for each in curve], rates)],
        ["Threshold", "Payments flagged", "Alerts a day"],
        [
            [number(each.threshold), f"{each.counts.flagged:,}", daily(rate)]
            for each, rate in zip(reversed(curve), reversed(rates), strict=True)
        ],
        [Point(name, here.threshold, here.counts.flagged * to_daily or None)],
    )


def _tradeoff_chart(
    performance: Performance, curve: list[Figures], here: Figures, name: str
) -> Chart | None:
    # Both axes must come from the same rows, and only a fair sample can give recall.
    fair_at = performance.estimator.fair_rows.at
    counts = [(each.threshold, fair_at(each.threshold)) for each in reversed(curve)]
    defined = [(threshold, each) for threshold, each in counts if each.precision is not None]
    now = fair_at(here.threshold)
    if not defined or now.recall is None:
        return None
    return Chart(
        "tradeoff",
        f"Precision against recall, on the {now.known:,} fairly labelled payments",
        Axis("Recall", "percent"),
        Axis("Precision", "percent"),
        [Series("Precision", [c.recall for _, c in defined], [c.precision for _, c in defined])],
        ["Threshold", "Recall", "Precision", "Payments flagged"],
        [
            [number(t), percent(c.recall), percent(c.precision), f"{c.flagged:,}"]
            for t, c in defined
        ],
        [] if now.precision is None else [Point(name, now.recall, now.precision)],
    )
