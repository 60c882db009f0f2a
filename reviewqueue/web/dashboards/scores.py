"""The tab that shows how much fraud there is at each score, and at the top of each day."""

from typing import Any

from reviewqueue.reports.dashboards.by_score import MOST_FOR_A_CURVE, Band, at_top, score_bands
from reviewqueue.reports.dashboards.selection import Backtest, Selection
from reviewqueue.web.dashboards.filters import MOST_AT_THE_TOP, FilterForm
from reviewqueue.web.dashboards.frame import Asked, tab
from reviewqueue.web.parts.charts import Axis, Chart, Series, estimate_series
from reviewqueue.web.parts.formats import score
from reviewqueue.web.parts.tables import (
    Cell,
    Row,
    Table,
    count_cell,
    estimate_cells,
    estimate_columns,
    share_cell,
)

TOP_SIZES = (5, 10, 20, 50, 100)
COUNTS = ["Payments", "Fraud", "Legitimate", "Unknown"]


@tab("scores", with_history=True)
def scores(asked: Asked) -> dict[str, Any]:
    form, backtest = asked.form, Backtest.of(asked.form.scope, asked.policy)
    selection = Selection(form.scope, backtest, knowledge=asked.knowledge, most=MOST_FOR_A_CURVE)
    if not selection.in_scope.any():
        return {}
    bands = score_bands(selection)
    capacity = min(asked.policy.daily_capacity or 0, MOST_AT_THE_TOP)
    tops = at_top(
        selection, sorted({*TOP_SIZES, *filter(None, (form.cleaned_data["k"], capacity))})
    )
    top_rows: list[Row] = [
        [
            f"Top {size:,}",
            *_counts(counts, form, top=size),
            *estimate_cells(part.fraud_share, form.drill_down(top=size)),
        ]
        for size, (counts, part) in tops.items()
    ]
    band_rows: list[Row] = [
        [
            _range(band, backtest),
            *_counts(band.by_label, form, low=band.low, high=band.high),
            *estimate_cells(band.part.fraud_share, form.drill_down(low=band.low, high=band.high)),
        ]
        for band in reversed(bands)
    ]
    columns = [*COUNTS, *estimate_columns("Precision")]
    return {
        "backtest": backtest,
        "payments": selection.payments.count(selection.in_scope),
        "is_sampled": selection.is_sampled,
        "bands": Table("bands", "Precision by score band", ["Score", *columns], band_rows),
        "bands_missing": sorted(
            {each.part.fraud_share.missing for each in bands} - {None}, key=str
        ),
        "tops": Table(
            "top", "Precision at each day's highest scores", ["Each day", *columns], top_rows
        ),
        "tops_missing": sorted(
            {each.fraud_share.missing for _, each in tops.values()} - {None}, key=str
        ),
        "calibration_chart": _calibration_chart(bands, form)
        if backtest.version.is_calibrated
        else None,
    }


def _counts(by_label: list[int], form: FilterForm, **subset: object) -> list[Cell]:
    unknown, legitimate, fraud = by_label
    counts = {
        None: unknown + legitimate + fraud,
        "fraud": fraud,
        "legitimate": legitimate,
        "unknown": unknown,
    }
    return [
        count_cell(count, form.drill_down(label=label, **subset)) for label, count in counts.items()
    ]


def _range(band: Band, backtest: Backtest) -> str:
    low, high = (
        None if end is None else score(end, backtest.version) for end in (band.low, band.high)
    )
    if low and high:
        return f"{low} to {high}"
    return f"{low} or more" if low else f"Under {high}"


def _calibration_chart(bands: list[Band], form: FilterForm) -> Chart | None:
    if all(each.part.fraud_share.value is None for each in bands):
        return None
    said = [each.mean_score for each in bands]
    links = [form.drill_down(low=each.low, high=each.high) for each in bands]
    return Chart(
        "calibration",
        "Calibration: predicted probability against the fraud found",
        ["Mean predicted probability", "Payments", "Labelled", *estimate_columns("Fraud found")],
        [
            [
                share_cell(each.mean_score),
                count_cell(round(each.part.payments), link),
                count_cell(each.part.fraud_share.count),
                *estimate_cells(each.part.fraud_share, link),
            ]
            for each, link in zip(bands, links, strict=True)
        ][::-1],
        Axis("Predicted probability", "percent"),
        Axis("Fraud found (95% interval)", "percent"),
        [
            estimate_series("Found", said, [each.part.fraud_share for each in bands], links),
            Series("A calibrated model", [0, 1], [0, 1]),
        ],
    )
