"""The first tab: precision and recall, at the active threshold and at any other."""

from typing import Any

from reviewqueue.policy.models import Policy
from reviewqueue.policy.wording import number
from reviewqueue.reports.dashboards.backtest import Backtest
from reviewqueue.reports.drift import drift_of
from reviewqueue.web.dashboards.filters import FilterForm
from reviewqueue.web.dashboards.frame import tab
from reviewqueue.web.parts.charts import Axis, Chart, Point, Series, estimate_series, threshold_axis
from reviewqueue.web.parts.tables import (
    Cell,
    Table,
    count_cell,
    daily_cell,
    estimate_cells,
    estimate_columns,
    share_cell,
)
from scoring.decisions.cutoffs import ByScore
from scoring.evaluation.estimates import Figures
from scoring.evaluation.metrics import Confusion

Curve = dict[float, Figures]


@tab("precision", is_backtest=True)
def precision(form: FilterForm, policy: Policy, currency: str) -> dict[str, Any]:
    backtest = Backtest(form.scope, policy, form.cleaned_data["threshold"])
    if not len(backtest.rows):
        return {}
    curve, threshold = backtest.curve(), backtest.cutoff.threshold
    is_by_score = isinstance(backtest.cutoff.measure, ByScore)
    here = curve[threshold] if is_by_score else backtest.figures()
    name = "Tried" if backtest.is_tried else "Now"
    axis = threshold_axis(list(curve), is_calibrated=backtest.version.is_calibrated)
    a_day = backtest.a_day(here.counts.flagged)
    return {
        "backtest": backtest.summary(),
        "let_through": backtest.frauds_let_through,
        "figures": here,
        "alerts_per_day": a_day,
        "flagged_link": form.drill_down(flagged=True),
        "frauds_link": form.drill_down(label="fraud", fair=here.recall.is_partial or None),
        "let_through_link": form.drill_down(of="live", flagged=False, label="fraud", version=None),
        "drift": drift_of(policy.version),
        "matrix": _matrix(here.counts, form),
        "rates_chart": _rates_chart(
            curve, form, axis, [Point(name, threshold, None)] * is_by_score
        ),
        "volume_chart": _volume_chart(
            curve, backtest, form, axis, [Point(name, threshold, a_day or None)] * is_by_score
        ),
        "tradeoff_chart": _tradeoff_chart(curve, here, form, name),
    }


def _matrix(counts: Confusion, form: FilterForm) -> Table:
    labels = "fraud", "legitimate", "unknown"

    def cells(flagged: bool, *numbers: int) -> list[Cell]:
        links = (form.drill_down(flagged=flagged, label=label) for label in labels)
        return list(map(count_cell, numbers, links))

    return Table(
        "confusion",
        "Flagged and unflagged payments, by outcome",
        ["", *map(str.capitalize, labels)],
        [
            ["Flagged", *cells(True, counts.tp, counts.fp, counts.unknown_flagged)],
            ["Not flagged", *cells(False, counts.fn, counts.tn, counts.unknown_unflagged)],
        ],
    )


def _threshold_cell(threshold: float) -> Cell:
    return Cell(number(threshold), threshold)


def _rates_chart(curve: Curve, form: FilterForm, axis: Axis, markers: list[Point]) -> Chart | None:
    if all(each.precision.low is None and each.recall.value is None for each in curve.values()):
        return None
    links = [form.drill_down(threshold=each, flagged=True) for each in curve]
    rows = [
        [
            _threshold_cell(threshold),
            count_cell(each.counts.flagged, link),
            count_cell(each.precision.count),
            *estimate_cells(each.precision, link),
            count_cell(each.recall.count),
            *estimate_cells(
                each.recall,
                form.drill_down(
                    threshold=threshold, label="fraud", fair=each.recall.is_partial or None
                ),
            ),
        ]
        for (threshold, each), link in zip(curve.items(), links, strict=True)
    ]
    return Chart(
        "rates",
        "Precision and recall at each threshold",
        [
            *("Threshold", "Flagged", "Labelled", *estimate_columns("Precision")),
            *("Frauds", *estimate_columns("Recall")),
        ],
        rows[::-1],
        axis,
        Axis("Share (95% interval)", "percent"),
        [
            estimate_series(
                "Precision", list(curve), [each.precision for each in curve.values()], links
            ),
            estimate_series("Recall", list(curve), [each.recall for each in curve.values()], links),
        ],
        markers,
    )


def _volume_chart(
    curve: Curve, backtest: Backtest, form: FilterForm, axis: Axis, markers: list[Point]
) -> Chart:
    counts = [each.counts.flagged for each in curve.values()]
    rates = [backtest.a_day(each) for each in counts]
    links = [form.drill_down(threshold=each, flagged=True) for each in curve]
    rows = [
        [_threshold_cell(threshold), count_cell(count, link), daily_cell(rate, link)]
        for threshold, count, rate, link in zip(curve, counts, rates, links, strict=True)
    ]
    series = [Series("Alerts a day", list(curve), rates, links=links)]
    if backtest.policy and (capacity := backtest.policy.daily_capacity):
        series.append(Series("Capacity", list(curve), [capacity] * len(curve)))
    return Chart(
        "volume",
        "Alerts a day at each threshold",
        ["Threshold", "Flagged", "Alerts a day"],
        rows[::-1],
        axis,
        Axis("Alerts a day", log=True),
        series,
        markers,
    )


def _tradeoff_chart(curve: Curve, here: Figures, form: FilterForm, name: str) -> Chart | None:
    known = {
        threshold: (each.recall.value, each.precision.value)
        for threshold, each in reversed(curve.items())
        if each.recall.value is not None and each.precision.value is not None
    }
    if len(known) < 2:
        return None
    links = [form.drill_down(threshold=each, flagged=True) for each in known]
    recalls, precisions = zip(*known.values(), strict=True)
    now = here.recall.value, here.precision.value
    return Chart(
        "tradeoff",
        "Precision against recall, where both are known",
        ["Threshold", "Recall", "Precision"],
        [
            [_threshold_cell(threshold), share_cell(recall, link), share_cell(precision, link)]
            for (threshold, (recall, precision)), link in zip(known.items(), links, strict=True)
        ],
        Axis("Recall", "percent"),
        Axis("Precision", "percent"),
        [Series("Precision", recalls, precisions, links=links)],
        [] if now[0] is None or now[1] is None else [Point(name, now[0], now[1])],
    )
