"""The fourth tab: what reviewing saved, what it cost, and what got through."""

from typing import Any

from reviewqueue.money import SCALE
from reviewqueue.policy.models import Policy
from reviewqueue.reports.dashboards.live_performance import LivePerformance
from reviewqueue.reports.dashboards.savings import (
    CAUGHT_PARTS,
    COST_PARTS,
    FRAUD_PARTS,
    LOST_PARTS,
    Savings,
)
from reviewqueue.web.dashboards.filters import FilterForm
from reviewqueue.web.dashboards.frame import tab
from reviewqueue.web.dashboards.timeline import Timeline
from reviewqueue.web.parts.charts import Axis, Chart, Series
from reviewqueue.web.parts.tables import Row, Table, count_cell, money_cell

PART_TITLES = {
    "caught": "Fraud caught",
    "caught_by_rules": "Fraud caught by rules or holds alone",
    "passed_by_rules": "Fraud that a rule kept from review",
    "rules": "Spent on alerts from rules or holds alone",
    "let_through": "Fraud flagged but let through",
    "missed": "Fraud missed",
    "on_hold": "Fraud on hold, or rejected unreviewed",
    "stopped": "Fraud that was cancelled or refunded anyway",
    "reviews": "Spent on reviewing alerts",
    "spot_checks": "Spent on spot and pattern checks",
    "false_alarms": "Cost of false alarms",
}
CAUGHT, LOST, NET_PARTS = map(",".join, (CAUGHT_PARTS, LOST_PARTS, (*CAUGHT_PARTS, *COST_PARTS)))


@tab("money", is_backtest=False)
def money(form: FilterForm, policy: Policy, currency: str) -> dict[str, Any]:
    live = LivePerformance(form.scope)
    if not len(live.rows):
        return {}
    savings, timeline = live.entries.in_all(), Timeline.of(live)
    return {
        "savings": savings,
        "caught": savings.total(*CAUGHT_PARTS),
        "lost": savings.total(*LOST_PARTS),
        "links": {
            "caught": form.drill_down(of="live", parts=CAUGHT),
            "lost": form.drill_down(of="live", parts=LOST),
            "net": form.drill_down(of="live", parts=NET_PARTS),
            "unknown": form.drill_down(of="live", flagged=False, label="unknown", judged=True),
        },
        "unknown": sum(each.figures.counts.unknown_unflagged for each in timeline.groups),
        "at_placeholder_costs": live.has_placeholder_costs,
        "statement": _statement(savings, form, currency),
        "chart": _chart(timeline, live.savings_by_step(), form, currency),
        "complete_period": live.snapshot.complete_period,
    }


def _statement(savings: Savings, form: FilterForm, currency: str) -> Table:
    def line(part: str) -> Row:
        whole, link = savings.total(part), form.drill_down(of="live", parts=part)
        sides = [
            money_cell(
                side[part].amount,
                currency,
                form.drill_down(of="live", parts=part, asserted=is_asserted),
            )
            for side, is_asserted in ((savings.confirmed, False), (savings.asserted, True))
        ]
        total = money_cell(whole.amount, currency, link)
        return [
            PART_TITLES[part],
            count_cell(whole.payments, link),
            *(sides if part in FRAUD_PARTS else (total, "")),
            total,
        ]

    def shown(*parts: str) -> list[str]:
        return [part for part in parts if "rules" not in part or savings.total(part).payments]

    nets = savings.confirmed_net, savings.net - savings.confirmed_net, savings.net
    link = form.drill_down(of="live", parts=NET_PARTS)
    return Table(
        "statement",
        f"Savings and losses, in {currency}",
        ["", "Payments", "Confirmed", "Only a verdict says so", "Total"],
        [
            *map(line, shown(*CAUGHT_PARTS, *COST_PARTS)),
            [
                "Net gain over reviewing nothing",
                "",
                *(money_cell(each, currency, link)._replace(is_total=True) for each in nets),
            ],
            *map(line, shown(*FRAUD_PARTS[len(CAUGHT_PARTS) :])),
        ],
    )


def _chart(timeline: Timeline, savings: list[Savings], form: FilterForm, currency: str) -> Chart:
    def column(parts: str, amounts: list[int], **subset: object) -> tuple[list[int], list[str]]:
        links = [
            form.drill_down_days(step.first, step.last, parts=parts, **subset)
            for step in timeline.steps
        ]
        return amounts, links

    def total(*parts: str) -> tuple[list[int], list[str]]:
        return column(",".join(parts), [each.total(*parts).amount for each in savings])

    columns = {
        "Caught, confirmed": column(
            CAUGHT, [each.confirmed_catch for each in savings], asserted=False
        ),
        "Caught, by verdict only": column(
            CAUGHT, [each.asserted_catch for each in savings], asserted=True
        ),
        "Let through": total("let_through"),
        "Missed": total("missed", "passed_by_rules"),
        "Spent": total(*COST_PARTS),
        "Net": column(NET_PARTS, [each.net for each in savings]),
    }
    drawn = {
        "Caught": total(*CAUGHT_PARTS),
        "Missed or let through": total(*LOST_PARTS),
        "Spent": columns["Spent"],
    }
    rows = [
        [
            *timeline.cells(place),
            *(
                money_cell(amounts[place], currency, links[place])
                for amounts, links in columns.values()
            ),
        ]
        for place in range(len(savings))
    ]
    return Chart(
        "money-over-time",
        "Fraud caught, fraud lost, and the cost of reviewing",
        [*timeline.columns, *columns],
        rows[::-1],
        timeline.axis,
        Axis(f"Known so far ({currency})"),
        [
            Series(name, timeline.x, [each / SCALE for each in amounts], links=links)
            for name, (amounts, links) in drawn.items()
        ],
        timeline.markers,
        timeline.maturing,
    )
