"""The tab that adds up what reviewing saved, what it cost, and what got through."""

from collections.abc import Callable
from functools import partial
from typing import Any

from reviewqueue.money import SCALE
from reviewqueue.reports.dashboards.live_performance import Result, Steps, results_of
from reviewqueue.reports.dashboards.savings import (
    CAUGHT_PARTS,
    COST_PARTS,
    FRAUD_PARTS,
    LOST_PARTS,
    Accounts,
    fraud_loss,
)
from reviewqueue.reports.dashboards.selection import Selection
from reviewqueue.web.dashboards.frame import Asked, tab
from reviewqueue.web.dashboards.headlines import headlines
from reviewqueue.web.dashboards.timeline import Timeline
from reviewqueue.web.parts.charts import Axis, Chart, Series
from reviewqueue.web.parts.tables import Row, Table, count_cell, money_cell, money_range_cell
from scoring.evaluation.intervals import Estimate

PART_TITLES = {
    "caught": "Fraud caught",
    "declined": "Fraud declined by its score",
    "blocked": "Fraud blocked by rules",
    "caught_by_rules": "Fraud caught by rules or holds alone",
    "caught_by_checks": "Fraud caught by spot and pattern checks",
    "passed_by_rules": "Fraud that a rule kept from review",
    "let_through": "Fraud flagged but let through",
    "missed": "Fraud missed",
    "won": "Fees on fraud chargebacks that were won",
    "warned": "Fraud with a warning or an inquiry, and no chargeback",
    "on_hold": "Fraud among the payments still on hold",
    "stopped": "Fraud that was cancelled or refunded anyway",
    "reviews": "Spent on reviewing alerts",
    "spot_checks": "Spent on spot and pattern checks",
    "false_alarms": "Cost of false alarms",
    "false_declines": "Cost of false declines",
}
# Shown only if there is any.
_RARE_PARTS = (*CAUGHT_PARTS[1:], "passed_by_rules", "won", "on_hold", "stopped", "warned")
CAUGHT, LOST = map(",".join, (CAUGHT_PARTS, LOST_PARTS))


@tab("money")
def money(asked: Asked) -> dict[str, Any]:
    form, selection = asked.form, Selection(asked.form.live_scope, knowledge=asked.knowledge)
    if not selection.in_scope.any():
        return {}
    (result,) = results_of(accounts := Accounts(selection), selection.whole, 1)
    return {
        "result": result,
        "named": {each.id: each for each in headlines(result, None, asked.currency)},
        "at_placeholder_costs": accounts.has_placeholder_costs,
        "statement": statement(
            accounts, result, asked.currency, partial(form.drill_down, of="live")
        ),
        "chart": _chart(accounts, asked),
    }


def statement(
    accounts: Accounts, result: Result, currency: str, link: Callable[..., str] = lambda **_: ""
) -> Table:
    savings, frauds = result.savings, accounts.expected_parts()
    expected = {
        **{part: total.estimate() for part, total in frauds.items()},
        **{
            part: fraud_loss(frauds[part], result.figures)
            for part in ("missed", "passed_by_rules", "stopped")
        },
        "false_alarms": savings.false_alarms.estimate(),
        "false_declines": savings.false_declines.estimate(),
    }

    def line(part: str) -> Row:
        whole, by_verdict = accounts.known(part), accounts.known(part, is_asserted=True)
        return [
            PART_TITLES[part],
            count_cell(whole.payments, link(parts=part)),
            money_cell(
                whole.amount - by_verdict.amount, currency, link(parts=part, asserted=False)
            ),
            money_cell(by_verdict.amount, currency, link(parts=part, asserted=True))
            if part in FRAUD_PARTS
            else "",
            money_range_cell(expected.get(part, Estimate(whole.amount)), currency),
        ]

    def lines(*parts: str) -> list[Row]:
        return [
            line(part)
            for part in parts
            if part not in _RARE_PARTS
            or accounts.known(part).payments
            or (expected[part].value or 0) >= SCALE
        ]

    def total(title: str, estimate: Estimate) -> Row:
        return [title, "", "", "", money_range_cell(estimate, currency)._replace(is_total=True)]

    return Table(
        "statement",
        f"Savings and losses, in {currency}",
        ["", "Payments so far", "Confirmed", "By verdict alone", "Expected in the end"],
        [
            *lines(*CAUGHT_PARTS, *COST_PARTS),
            total("Net saving over reviewing nothing", savings.net.estimate()),
            *lines(*LOST_PARTS),
            total("Fraud loss", result.fraud_loss),
            *lines("on_hold", "stopped", "warned"),
        ],
    )


def _chart(accounts: Accounts, asked: Asked) -> Chart:
    steps = Steps(accounts.selection)
    results = results_of(accounts, steps.places, len(steps))
    timeline = Timeline.of(accounts.selection, steps, results)
    drawn: dict[str, list[float | None]] = {
        "Fraud caught": [each.savings.caught.value for each in results],
        "Fraud loss": [each.fraud_loss.value for each in results],
        "Spent": [each.savings.spent.value for each in results],
    }
    caught, lost = (
        [asked.form.drill_down_days(step.first, step.last, parts=parts) for step in steps.buckets]
        for parts in (CAUGHT, LOST)
    )
    rows = [
        [
            *timeline.cells(place),
            *(
                money_range_cell(Estimate(amounts[place]), asked.currency)
                for amounts in drawn.values()
            ),
            money_cell(result.known_loss.amount, asked.currency, lost[place]),
            money_cell(round(result.savings.net.value), asked.currency),
        ]
        for place, result in enumerate(results)
    ]
    return Chart(
        "money-over-time",
        "Fraud caught, fraud lost, and the cost of reviewing",
        [*timeline.columns, *drawn, "Loss confirmed so far", "Net saving"],
        rows[::-1],
        timeline.axis,
        Axis(f"Expected in the end ({asked.currency})"),
        [
            Series(name, timeline.x, [each and each / SCALE for each in amounts], links=links)
            for (name, amounts), links in zip(drawn.items(), (caught, lost, None), strict=True)
        ],
        timeline.markers,
        timeline.maturing,
    )
