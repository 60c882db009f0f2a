"""The second tab: how much fraud there is at each score, and at the top of each day."""

from typing import Any

from reviewqueue.policy.models import Policy
from reviewqueue.reports.dashboards.backtest import Backtest, Band
from reviewqueue.web.dashboards.filters import MOST_AT_THE_TOP, FilterForm
from reviewqueue.web.dashboards.frame import tab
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
from scoring.evaluation.estimates import fraud_share
from scoring.evaluation.tallies import Tally

TOP_SIZES = (5, 10, 20, 50, 100)
COUNTS = ["Payments", "Fraud", "Legitimate", "Unknown"]


@tab("scores", is_backtest=True)
def scores(form: FilterForm, policy: Policy, currency: str) -> dict[str, Any]:
    backtest = Backtest(form.scope, policy)
    if not len(backtest.rows):
        return {}
    bands = backtest.bands()
    capacity = min(policy.daily_capacity or 0, MOST_AT_THE_TOP)
    tops = backtest.at_top(sorted({*TOP_SIZES, *filter(None, (form.cleaned_data["k"], capacity))}))
    shares = {size: fraud_share(each) for size, each in tops.items()}
    top_rows: list[Row] = [
        [
            f"Top {size:,}",
            *_counts(each, form, top=size),
            *estimate_cells(shares[size], form.drill_down(top=size)),
        ]
        for size, each in tops.items()
    ]
    band_rows: list[Row] = [
        [
            _range(band, backtest),
            *_counts(band.tally, form, low=band.low, high=band.high),
            *estimate_cells(band.fraud_share, form.drill_down(low=band.low, high=band.high)),
        ]
        for band in reversed(bands)
    ]
    columns = [*COUNTS, *estimate_columns("Precision")]
    return {
        "backtest": backtest.summary(),
        "bands": Table("bands", "Precision by score band", ["Score", *columns], band_rows),
        "bands_missing": sorted({each.fraud_share.missing for each in bands} - {None}, key=str),
        "tops": Table(
            "top", "Precision at each day's highest scores", ["Each day", *columns], top_rows
        ),
        "tops_missing": sorted({each.missing for each in shares.values()} - {None}, key=str),
        "calibration_chart": _calibration_chart(bands, form)
        if backtest.version.is_calibrated
        else None,
    }


def _counts(tally: Tally, form: FilterForm, **subset: object) -> list[Cell]:
    counts = {
        None: tally.rows,
        "fraud": tally.fraud,
        "legitimate": tally.legitimate,
        "unknown": tally.unknown,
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
    if all(each.fraud_share.value is None for each in bands):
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
                count_cell(each.tally.rows, link),
                count_cell(each.fraud_share.count),
                *estimate_cells(each.fraud_share, link),
            ]
            for each, link in zip(bands, links, strict=True)
        ][::-1],
        Axis("Predicted probability", "percent"),
        Axis("Fraud found (95% interval)", "percent"),
        [
            estimate_series("Found", said, [each.fraud_share for each in bands], links),
            Series("A calibrated model", [0, 1], [0, 1]),
        ],
    )
