"""The tab that ranks a category's values by fraud loss."""

from typing import Any

from django.urls import reverse

from reviewqueue.analytics.categories import category_names
from reviewqueue.reports.dashboards.breakdown import Line, breakdown
from reviewqueue.reports.dashboards.overview import direction
from reviewqueue.web.dashboards.filters import SEPARATOR
from reviewqueue.web.dashboards.frame import Asked, tab
from reviewqueue.web.parts.tables import (
    Cell,
    Row,
    Table,
    count_cell,
    money_cell,
    money_range_cell,
    range_cell,
)

# The first category to be shown has one of these in its name.
USUAL_WORDS = ("channel", "category", "country", "merchant")
COLUMNS = [
    "Payments",
    "Fraud loss",
    "Confirmed so far",
    "Fraud rate",
    "Alerts",
    "Precision",
    "Recall",
]


@tab("breakdown")
def breakdown_tab(asked: Asked) -> dict[str, Any]:
    form, names = asked.form, category_names()
    name = form.cleaned_data["by"] or _likeliest(names)
    lines, is_sampled = breakdown(name, form.live_scope, asked.knowledge)
    if not lines:
        return {}

    def row(line: Line) -> Row:
        title, figures = _title(line), line.figures
        query = form.query_with(by=None, category=f"{name}{SEPARATOR}{line.value}")
        link = f"{reverse('overview')}?{query}"
        return [
            Cell(title, title, link * (line.value is not None)),
            count_cell(line.payments),
            money_range_cell(line.fraud_loss, asked.currency),
            money_cell(line.known_loss.amount, asked.currency),
            range_cell(figures.fraud_rate),
            count_cell(round(figures.flagged.payments)),
            *map(range_cell, (figures.precision, figures.recall)),
        ]

    worst, whole = lines[0], sum(each.loss for each in lines)
    return {
        "name": name,
        "names": names if name in names else [name, *names],
        "table": Table(
            "breakdown",
            f"Fraud by {name}, the largest loss first",
            [name, *COLUMNS],
            list(map(row, lines)),
        ),
        "is_sampled": is_sampled,
        "is_absent": len(lines) == 1 and not worst.value,
        "worst": whole
        and {
            "title": _title(worst),
            "loss": worst.loss / whole,
            "payments": worst.payments / sum(each.payments for each in lines),
            "is_clear": len(lines) == 1 or direction(worst.fraud_loss, lines[1].fraud_loss) != 0,
            "is_known_only": worst.fraud_loss.value is None,
        },
    }


def _likeliest(names: list[str]) -> str:
    usual = (name for word in USUAL_WORDS for name in names if word in name.casefold())
    return next(usual, names[0] if names else "currency")


def _title(line: Line) -> str:
    return "All others" if line.value is None else line.value or "(none)"
