"""The charts of a model's pages."""

from statistics import median
from typing import Any

from reviewqueue.policy.wording import number
from reviewqueue.registry.columns import input_title
from reviewqueue.reports.drift import Drift
from reviewqueue.transactions.days import team_zone
from reviewqueue.web.parts.charts import Axis, Chart, Point, Series
from reviewqueue.web.parts.formats import percent
from reviewqueue.web.parts.tables import day_cell

CHARTED_INPUTS = 12


def precision_recall_chart(report: dict[str, Any]) -> Chart | None:
    axes = {"recall": "Recall", "precision": "Precision"}
    return _curve(report, "tradeoff", "Precision against recall, on the test payments", axes)


def roc_chart(report: dict[str, Any]) -> Chart | None:
    axes = {"false_positive_rate": "False-positive rate", "recall": "Recall"}
    return _curve(report, "roc", "Recall against false positives (ROC), on the test payments", axes)


def _curve(report: dict[str, Any], id: str, heading: str, axes: dict[str, str]) -> Chart | None:
    if not (points := report["curves"]):
        return None
    (x, x_title), (y, y_title) = axes.items()
    test = report["test"]
    return Chart(
        id,
        heading,
        ["Threshold", x_title, y_title],
        [[number(each["threshold"]), percent(each[x]), percent(each[y])] for each in points],
        Axis(x_title, "percent"),
        Axis(y_title, "percent"),
        [Series(y_title, [each[x] for each in points], [each[y] for each in points])],
        [] if test[y] is None else [Point("Chosen", test[x], test[y])],
    )


def calibration_chart(report: dict[str, Any]) -> Chart | None:
    if not (bands := report["calibration"]):
        return None
    said = [each["predicted"] for each in bands]
    found = [each["frauds"] / each["payments"] for each in bands]
    lows, highs = ([each[end] for each in bands] for end in ("low", "high"))
    return Chart(
        "calibration",
        "Calibration: predicted probability against the fraud found",
        ["Predicted probability", "Payments", "Frauds", "Share that was fraud", "95% interval"],
        [
            [
                *(percent(each["predicted"]), f"{each['payments']:,}", f"{each['frauds']:,}"),
                *(percent(share), f"{percent(each['low'])} to {percent(each['high'])}"),
            ]
            for each, share in zip(bands, found, strict=True)
        ],
        Axis("Predicted probability", "percent"),
        Axis("Share that was fraud", "percent"),
        [
            Series("Found (95% interval)", said, found, lows, highs),
            Series("Perfect", [0, 1], [0, 1]),
        ],
    )


def importance_chart(report: dict[str, Any]) -> Chart:
    is_lost = report["importance_is_precision_lost"]
    measure = "Average precision lost" if is_lost else "Change in score"
    effects = {input_title(each["input"]): each["effect"] for each in report["importance"]}
    rows = [[name, f"{effect:.4f}"] for name, effect in effects.items()]
    top = dict(list(effects.items())[:CHARTED_INPUTS])
    return _bars(
        "importance",
        "The inputs that matter most: what shuffling each one does",
        measure,
        top,
        ["Input", measure],
        rows,
    )


def candidates_chart(report: dict[str, Any]) -> Chart | None:
    if not (candidates := report["candidates"]):
        return None
    means = {each["name"]: each["average_precision"] for each in candidates}
    heading = "Average precision of each candidate, on folds that follow time"
    # Its table is the page's own.
    return _bars("candidates", heading, "Average precision", means, [], [])


def _bars(
    id: str,
    heading: str,
    measure: str,
    values: dict[str, float],
    columns: list[str],
    rows: list[list[str]],
) -> Chart:
    series = Series(measure, list(values.values()), list(values))
    return Chart(id, heading, columns, rows, Axis(measure), Axis("", "names"), [series])


def alert_rate_chart(drift: Drift) -> Chart:
    # One alert in a day that has just begun, or on a stray date, would flatten all the rest.
    fewest = median(tally.payments for tally in drift.days) / 10
    drawn = [tally for tally in drift.days if tally.payments >= fewest]
    days = [tally.day.isoformat() for tally in drawn]
    found = [1000 * tally.alerts / tally.payments for tally in drawn]
    expected = [1000 * tally.expected_alerts / tally.payments for tally in drawn]
    return Chart(
        "rate",
        "Alerts each day, against what the policy expected"
        + " (days with few payments are not drawn)" * (drawn != drift.days),
        ["Day", "Payments", "Alerts", "Expected"],
        [
            [
                day_cell(tally.day),
                f"{tally.payments:,}",
                f"{tally.alerts:,}",
                f"{tally.expected_alerts:,.1f}",
            ]
            for tally in reversed(drift.days)
        ],
        Axis(f"Day ({team_zone()})", "date"),
        Axis("Alerts in 1,000 payments"),
        [Series("Raised", days, found), Series("Expected", days, expected)],
    )
