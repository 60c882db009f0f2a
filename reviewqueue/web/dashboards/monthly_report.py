"""A month on two printed pages, for finance."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpResponseBase

from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.past import PastKnowledge
from reviewqueue.reports.dashboards.chargeback_rate import chargeback_rates
from reviewqueue.reports.dashboards.overview import overview
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.transactions.days import (
    FIRST_DAY,
    end_of,
    month_after,
    month_before,
    start_of,
    team_zone,
    today,
)
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, allow_inline_styles, page
from reviewqueue.web.dashboards.chargebacks import standings_table
from reviewqueue.web.dashboards.headlines import headlines
from reviewqueue.web.dashboards.money import statement
from reviewqueue.web.dashboards.overview import weekly_chart
from reviewqueue.web.dashboards.periods import Days
from reviewqueue.web.parts.fields import day_field
from reviewqueue.web.parts.tables import NOT_KNOWN, Cell, Row, Table, page_or_table


class ReportForm(forms.Form):
    month = forms.DateField(input_formats=["%Y-%m"], required=False)
    as_of = day_field("As it stood at the end of")

    def clean(self) -> None:
        month, day = (self.cleaned_data.get(name) for name in ("month", "as_of"))
        if month and not FIRST_DAY < month <= today():
            self.add_error("month", "Choose a month that has begun.")
        if day and not (month or FIRST_DAY) <= day <= today():
            self.add_error("as_of", "Choose a day from the start of that month up to today.")


@allow_inline_styles
@page(PEOPLE)
def monthly_report(request: SignedInRequest) -> HttpResponseBase:
    form, knowledge, now = ReportForm(request.GET), Knowledge(), today()
    periods = knowledge.decisions.days.periods
    live_days = (FIRST_DAY + timedelta(each // 2) for each in periods[periods % 2 == 0].tolist())
    months = sorted({each.replace(day=1) for each in live_days if each <= now}, reverse=True)
    usual = next((each for each in months if each <= month_before(now)), next(iter(months), None))
    context: dict[str, Any] = {"form": form, "months": months}
    if form.is_valid() and (month := form.cleaned_data["month"] or usual):
        context |= {"month": month} | _report(month, form.cleaned_data["as_of"] or now, knowledge)
    return page_or_table(request, "dashboards/report.html", context)


def _report(month: date, as_of: date, knowledge: Knowledge) -> dict[str, Any]:
    days, zone, currency = (
        Days.month_of(month),
        team_zone(),
        current_organisation().reporting_currency,
    )
    since, start, end = (
        start_of(each, zone) for each in (month_before(month), month, month_after(month))
    )
    scope = Scope(start, end)
    if as_of == today():
        found = overview(scope, since, knowledge)
    else:
        moment = end_of(as_of, zone) - timedelta(microseconds=1)
        scope = Scope(scope.start, until := min(end_of(as_of, zone), end))
        # If the month was loaded later, there was no report then.
        for by_their_dates in (False, True):
            knowledge = PastKnowledge(moment, since, until, by_their_dates=by_their_dates)
            if found := overview(scope, since, knowledge):
                break
    if not found:
        return {}
    figures, rates = headlines(found.now, found.before, currency), chargeback_rates(knowledge)
    summary: list[Row] = [
        [
            each.title,
            Cell(each.value or NOT_KNOWN, each.value or None),
            each.interval,
            Cell(each.earlier or NOT_KNOWN, each.earlier or None),
        ]
        for each in figures
    ]
    counted = next((each for each in rates.months if each.first == month), None) if rates else None
    return {
        "has_figures": True,
        "as_of": as_of,
        "is_by_dates": isinstance(knowledge, PastKnowledge) and knowledge.by_their_dates,
        "is_unfinished": as_of < (days.last or as_of),
        "currency": currency,
        "zone": zone,
        "result": found.now,
        "named": {each.id: each for each in figures},
        "summary": Table(
            "summary",
            "The month in figures",
            ["", f"{month:%B}", "95% interval", f"{days.before.first:%B}"],
            summary,
        ),
        "statement": statement(found.accounts, found.now, currency),
        "at_placeholder_costs": found.accounts.has_placeholder_costs,
        "chart": weekly_chart(found.weeks()),
        "chargebacks": counted and counted.of(),
        "is_list_complete": counted and counted.is_complete,
        "standings": counted and standings_table(counted, "Against the card networks' limits"),
    }
