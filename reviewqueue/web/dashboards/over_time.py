"""The tab that follows the alerts that were really raised, day by day."""

from typing import Any

from reviewqueue.reports.dashboards.live_performance import Steps, groups_of
from reviewqueue.reports.dashboards.selection import Selection
from reviewqueue.web.dashboards.filters import FilterForm
from reviewqueue.web.dashboards.frame import Asked, tab
from reviewqueue.web.dashboards.timeline import Timeline
from reviewqueue.web.parts.charts import Axis, Chart, Series, estimate_series
from reviewqueue.web.parts.tables import (
    Cell,
    Row,
    count_cell,
    daily_cell,
    day_cell,
    estimate_cells,
    estimate_columns,
)


@tab("over_time")
def over_time(asked: Asked) -> dict[str, Any]:
    form, selection = asked.form, Selection(asked.form.live_scope, knowledge=asked.knowledge)
    if not selection.in_scope.any():
        return {}
    steps = Steps(selection)
    timeline = Timeline.of(selection, steps, groups_of(selection, steps.places, len(steps)))
    precisions = [each.figures.precision for each in timeline.groups if each.alerts.flagged]
    recalls = {each.figures.recall.missing for each in timeline.groups}
    return {
        "rates_chart": _rates_chart(timeline, form),
        "missing": sorted({each.missing for each in precisions} - {None}, key=str),
        "recall_missing": max(recalls - {None}, key=lambda text: len(text or ""), default=None),
        "workload_chart": _workload_chart(timeline, steps, form),
    }


def _rates_chart(timeline: Timeline, form: FilterForm) -> Chart:
    figures = [each.figures for each in timeline.groups]
    alerts, frauds = (
        [
            form.drill_down_days(step.first, step.last, judged=True, **subset)
            for step in timeline.steps
        ]
        for subset in ({"flagged": True}, {"label": "fraud"})
    )
    rows = [
        [
            *timeline.cells(place),
            count_cell(round(each.flagged.payments), alerts[place]),
            *map(count_cell, timeline.groups[place].alerts[1:3]),
            *estimate_cells(each.precision, alerts[place]),
            count_cell(round(each.flagged.known + each.passed.known), frauds[place]),
            *estimate_cells(each.recall, frauds[place]),
        ]
        for place, each in enumerate(figures)
    ]
    return Chart(
        "precision-over-time",
        "Precision and recall of the alerts that were raised",
        [
            *(
                *timeline.columns,
                "Alerts",
                "Reviewed",
                "Of those, fraud",
                *estimate_columns("Precision"),
            ),
            *("Known frauds", *estimate_columns("Recall")),
        ],
        rows[::-1],
        timeline.axis,
        Axis("Share (95% interval)", "percent"),
        [
            estimate_series("Precision", timeline.x, [each.precision for each in figures], alerts),
            estimate_series("Recall", timeline.x, [each.recall for each in figures], frauds),
        ],
        timeline.markers,
        timeline.maturing,
    )


def _workload_chart(timeline: Timeline, steps: Steps, form: FilterForm) -> Chart:
    rows: list[Row] = []
    links, raised, reviewed, capacities = [], [], [], []
    for step, group, (drawn, by_rule, done, capacity) in zip(
        timeline.steps, timeline.groups, steps.workload, strict=True
    ):
        links.append(form.drill_down_days(step.first, step.last, flagged=True))
        raised.append(group.alerts.flagged / step.days)
        reviewed.append(done / step.days)
        capacities.append(capacity)
        rows.append(
            [
                day_cell(step.first),
                count_cell(group.payments, form.drill_down_days(step.first, step.last)),
                daily_cell(raised[-1], links[-1]),
                daily_cell(drawn / step.days),
                daily_cell(by_rule / step.days),
                daily_cell(
                    reviewed[-1],
                    form.drill_down_days(step.first, step.last, parts="reviews,spot_checks"),
                ),
                Cell("no limit") if capacity is None else count_cell(capacity),
            ]
        )
    series = [
        Series("Flagged", timeline.x, raised, links=links),
        Series("Reviewed, with checks", timeline.x, reviewed),
    ]
    if any(each is not None for each in capacities):
        series.append(Series("Capacity", timeline.x, capacities))
    return Chart(
        "workload",
        "Alerts a day, against capacity",
        [
            "From",
            "Payments",
            "Flagged a day",
            "Spot and pattern checks a day",
            "By rules or holds a day",
            "Reviewed a day",
            "Capacity",
        ],
        rows[::-1],
        timeline.axis,
        Axis("Alerts a day"),
        series,
        timeline.markers,
    )
