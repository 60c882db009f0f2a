"""The first tab: how the last weeks went, and what needs attention."""

from typing import Any, NamedTuple

from django.urls import reverse

from reviewqueue.alerts.deadlines import count_overdue
from reviewqueue.reports.dashboards.chargeback_rate import chargeback_rates
from reviewqueue.reports.dashboards.live_performance import TimeBucket
from reviewqueue.reports.dashboards.overview import Overview, Week, overview
from reviewqueue.reports.dashboards.savings import LOST_PARTS
from reviewqueue.reports.drift import drift_of
from reviewqueue.web.dashboards.frame import Asked, tab
from reviewqueue.web.dashboards.headlines import Headline, headlines
from reviewqueue.web.dashboards.periods import Days
from reviewqueue.web.parts.charts import Axis, Chart, Series, estimate_series
from reviewqueue.web.parts.formats import counted, percent
from reviewqueue.web.parts.tables import NOT_KNOWN, Cell, Row, count_cell, day_cell

# Analysts' mistakes need attention if they are surely more common than this.
MOST_MISTAKES = 0.05


class Concern(NamedTuple):
    text: str
    action: str
    link: str
    # If only an admin can act on it: what other roles are told, in place of the link.
    for_others: str = ""


@tab("overview")
def overview_tab(asked: Asked) -> dict[str, Any]:
    form, before = asked.form, asked.form.days.before
    if not (
        found := overview(form.live_scope, before.start(asked.knowledge.zone), asked.knowledge)
    ):
        return {}
    figures = headlines(found.now, found.before, asked.currency)
    subsets: dict[str, dict[str, object]] = {
        "precision": {"flagged": True, "judged": True},
        "recall": {"label": "fraud", "judged": True},
        "loss": {"parts": ",".join(LOST_PARTS)},
        "declines": {"parts": "rejected"},
        "backlog": {"flagged": True, "reviewed": False},
    }
    links = {name: form.drill_down(of="live", **subset) for name, subset in subsets.items()}
    links["net"] = f"{reverse('dashboard_money')}?{form.query}"
    return {
        "result": found.now,
        "before": found.before and before,
        "headlines": [(each, links[each.id]) for each in figures],
        "named": {each.id: each for each in figures},
        "concerns": _concerns(asked, found, figures),
        "chart": weekly_chart(found.weeks(), asked),
    }


def weekly_chart(weeks: list[Week], asked: Asked | None = None) -> Chart:
    parts = ",".join(LOST_PARTS)
    links = [
        asked.form.drill_down(of="live", start=each.days.first, end=each.days.last, parts=parts)
        if asked
        else ""
        for each in weeks
    ]

    names = [_week_name(each.days, with_year=len(weeks) > 26) for each in weeks]

    def cell(frauds: float | None) -> Cell:
        return Cell(NOT_KNOWN) if frauds is None else Cell(f"{frauds:,.0f}", round(frauds, 1))

    rows: list[Row] = [
        [
            day_cell(week.days.first),
            count_cell(week.reported, link),
            *map(cell, (week.expected.value, week.expected.low, week.expected.high)),
        ]
        for week, link in zip(weeks, links, strict=True)
    ]
    return Chart(
        "weekly-fraud",
        "Fraud that got through, by week of payment",
        ["Week from", "Reported so far", "Expected", "Expected, low", "Expected, high"],
        rows[::-1],
        Axis("Week of payment, from Monday", "labels"),
        Axis("Frauds"),
        [
            estimate_series(
                "Expected once all chargebacks have come",
                names,
                [each.expected for each in weeks],
                links,
            ),
            Series("Reported so far", names, [each.reported for each in weeks], links=links),
        ],
    )


def _week_name(days: TimeBucket, *, with_year: bool) -> str:
    """A short week says so, or it would look like a fall in fraud."""
    name = f"{days.first.day} {days.first:%b}" + f" {days.first.year}" * with_year
    is_whole = days.days > (days.last - days.first).days
    return name if is_whole else f"{name} ({counted(days.days, 'day', 'days')})"


def _concerns(asked: Asked, found: Overview, figures: list[Headline]) -> list[Concern]:
    """Most urgent first."""
    rates, concerns = chargeback_rates(asked.knowledge), []
    for each in rates.warnings[:1] if rates else ():
        text = f"This month's chargeback rate for {each.limit.programme}: {each.verdict.lower()}."
        concerns.append(Concern(text, "See the rate", reverse("dashboard_chargebacks")))
    if overdue := count_overdue():
        text = f"{counted(overdue, 'alert is', 'alerts are')} overdue."
        concerns.append(Concern(text, "Open the queue", reverse("queue")))
    for figure in figures:
        if figure.trend < 0:
            name, where = figure.title.partition(":")[0], _EXPLAINED_BY[figure.id]
            text = f"{name}: {figure.value}, {figure.change[0].lower()}{figure.change[1:]}."
            concerns.append(Concern(text, where[0], f"{reverse(where[1])}?{asked.form.query}"))
    if rates and not rates.heading:
        text = f"No chargeback has come since {Days(rates.newest, rates.newest)}. "
        text += "Fraud that was missed after that cannot be seen."
        concerns.append(
            Concern(text, "Upload chargebacks", reverse("outcomes"), "An admin can upload more.")
        )
    elif not rates and found.now.figures.recall.value is None:
        text = "Recall and fraud loss need your chargebacks."
        concerns.append(
            Concern(text, "Upload them", reverse("outcomes"), "An admin can upload them.")
        )
    posterior = found.accounts.selection.posterior
    if posterior.doubts_verdicts and (wrong := posterior.mistakes[0]).ends[0] > MOST_MISTAKES:
        text = f"About {percent(wrong.value, 0)} of the good payments reviewed are called fraud."
        concerns.append(Concern(text, "See the team", reverse("team")))
    if (drift := drift_of(asked.policy.version)) and drift.moved:
        text = f"Recent payments differ from what model {asked.policy.version.name} expects."
        concerns.append(
            Concern(text, "See the drift", reverse("model_drift", args=[asked.policy.version.name]))
        )
    if asked.policy.costs_are_placeholders:
        text = "The money here rests on placeholder costs."
        concerns.append(
            Concern(text, "Enter yours", reverse("threshold"), "An admin can enter yours.")
        )
    return concerns


_EXPLAINED_BY = {
    **dict.fromkeys(("precision", "recall", "backlog"), ("See it day by day", "dashboard_time")),
    **dict.fromkeys(("declines", "net"), ("See the money", "dashboard_money")),
    "loss": ("See where", "dashboard_breakdown"),
}
