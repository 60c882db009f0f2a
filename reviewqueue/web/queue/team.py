"""The team page."""

from django.http import HttpResponseBase

from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.reports.team import team_report
from reviewqueue.transactions.days import team_zone
from reviewqueue.web.access import SignedInRequest, allow_inline_styles, page
from reviewqueue.web.parts.charts import Axis, Chart, Series
from reviewqueue.web.parts.tables import count_cell, day_cell, page_or_table

PERIODS = ("7", "28", "90")


@allow_inline_styles
@page(PEOPLE)
def team(request: SignedInRequest) -> HttpResponseBase:
    days = request.GET["days"] if request.GET.get("days") in PERIODS else "28"
    report = team_report(int(days))
    dates, raised, decided = zip(
        *((day.isoformat(), *counts) for day, *counts in report.by_day), strict=True
    )
    chart = Chart(
        "throughput",
        "Alerts raised and verdicts given each day",
        ["Day", "Raised", "Verdicts"],
        [
            [day_cell(day), count_cell(new), count_cell(done)]
            for day, new, done in reversed(report.by_day)
        ],
        Axis(f"Day ({team_zone()})", "date"),
        Axis("Alerts"),
        [Series("Raised", dates, raised), Series("Verdicts", dates, decided)],
    )
    people = [*report.by_analyst.items(), ("Everyone", report.everyone)]
    context = {
        "report": report,
        "chart": chart if any(raised + decided) else None,
        "days": days,
        "periods": PERIODS,
        "people": people,
    }
    return page_or_table(request, "queue/team.html", context)
