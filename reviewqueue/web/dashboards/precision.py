"""The tab for precision and recall: what happened, and a backtest of any other threshold."""

from typing import Any

from reviewqueue.policy.wording import number
from reviewqueue.reports.dashboards.by_score import along_the_scores, comparable, for_a_curve
from reviewqueue.reports.dashboards.live_performance import alert_counts
from reviewqueue.reports.dashboards.selection import Backtest, Selection
from reviewqueue.web.dashboards.filters import FilterForm
from reviewqueue.web.dashboards.frame import Asked, tab
from reviewqueue.web.dashboards.headlines import missed_text, reviewed_text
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


@tab("precision", with_history=True)
def precision(asked: Asked) -> dict[str, Any]:
    form, backtest = (
        asked.form,
        Backtest.of(asked.form.scope, asked.policy, asked.form.cleaned_data["threshold"]),
    )
    selection = Selection(form.scope, backtest, knowledge=asked.knowledge)
    if not selection.in_scope.any():
        return {}
    (here,), (counts,) = selection.figures(selection.whole, 1), selection.counts(selection.whole, 1)
    sample, payments, threshold = (
        for_a_curve(selection),
        selection.payments,
        backtest.cutoff.threshold,
    )
    points, a_day = along_the_scores(sample), selection.share_of_a_day
    name = "Tried" if backtest.is_tried else "Now"
    markers = [Point(name, threshold, None)] * isinstance(backtest.cutoff.measure, ByScore)
    axis = threshold_axis(list(points) or [0], is_calibrated=backtest.version.is_calibrated)
    (alerts,) = alert_counts(selection, selection.whole, 1)
    return {
        "backtest": backtest,
        "payments": counts.known + counts.unknown,
        "replayed": payments.count(selection.in_scope & payments.is_backtest),
        "has_other_scales": (comparable(selection) != selection.whole).any(),
        "figures": here,
        "counts": counts,
        "missed": missed_text(here),
        "reviewed": reviewed_text(alerts)
        if alerts.flagged == counts.flagged and not backtest.is_for_all
        else "",
        "alerts_per_day": a_day * counts.flagged,
        "flagged_link": form.drill_down(flagged=True),
        "frauds_link": form.drill_down(label="fraud"),
        "complete_period": asked.knowledge.complete_period,
        "is_sampled": sample.is_sampled,
        "matrix": _matrix(counts, form),
        "rates_chart": _rates_chart(points, form, axis, markers),
        "volume_chart": points and _volume_chart(points, a_day, backtest, form, axis, markers),
        "tradeoff_chart": _tradeoff_chart(
            points, here, form, "Tried" if backtest.is_for_all else "What happened"
        ),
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
    if all(each.precision.value is None and each.recall.value is None for each in curve.values()):
        return None
    links = [form.drill_down(threshold=each, flagged=True) for each in curve]
    rows = [
        [
            _threshold_cell(threshold),
            count_cell(round(each.flagged.payments), link),
            count_cell(each.precision.count),
            *estimate_cells(each.precision, link),
            count_cell(each.recall.count),
            *estimate_cells(each.recall, form.drill_down(threshold=threshold, label="fraud")),
        ]
        for (threshold, each), link in zip(curve.items(), links, strict=True)
    ]
    return Chart(
        "rates",
        "Backtest: precision and recall at each threshold",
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
    curve: Curve,
    a_day: float,
    backtest: Backtest,
    form: FilterForm,
    axis: Axis,
    markers: list[Point],
) -> Chart:
    counts = [round(each.flagged.payments) for each in curve.values()]
    rates = [a_day * each for each in counts]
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
        "Backtest: alerts a day at each threshold",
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
        "Backtest: precision against recall",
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
