"""A rule's figures in words."""

from typing import NamedTuple

from reviewqueue.policy.models import Action
from reviewqueue.reports.rules.backtest import Backtest
from reviewqueue.web.parts.formats import about, counted, daily, percent
from scoring.evaluation.intervals import Estimate

_GOOD = {
    Action.BLOCK.value: "Good customers turned away",
    Action.REVIEW.value: "Good customers held",
    Action.ALLOW.value: "Good customers no longer stopped",
}


class Figure(NamedTuple):
    title: str
    value: str
    interval: str = ""


def answer_for(found: Backtest, currency: str) -> str:
    net = found.a_month(found.change.net_saving)
    if not found.matches:
        return f"None of {counted(found.payments, 'payment', 'payments')} would have met it."
    if found.priced_matches and not found.change.payments:
        return "It would change nothing. Your model or your other rules already do this."
    if net.value is None or net.low is None or net.high is None:
        return f"It cannot be priced yet. {net.missing}"
    verb, amount = "save" if net.value > 0 else "lose", about(abs(net.value), currency)
    said = f"It would {verb} about {amount} a month"
    if found.is_at_most:
        return f"{said} if today's model misses these too. It was trained on them, so it may not."
    return said + (", though that could be luck." if net.low < 0 < net.high else ".")


def warning_for(found: Backtest, action: str, currency: str) -> str:
    """A blank, unless saving it looks like a slip."""
    if action == Action.BLOCK and found.is_too_wide:
        return f"It would block {percent(found.matches / found.payments)} of all payments."
    return answer_for(found, currency) if (found.change.net_saving.high or 0) < 0 else ""


def figures_of(found: Backtest, action: str, currency: str) -> list[Figure]:
    change = found.change

    def figure(title: str, estimate: Estimate, kind: str = "count") -> Figure:
        if estimate.value is None or estimate.low is None or estimate.high is None:
            return Figure(title, "not known")
        value, low, high = (
            about(each, currency)
            if kind == "money"
            else percent(each, 0)
            if kind == "share"
            else daily(each)
            for each in (estimate.value, estimate.low, estimate.high)
        )
        return Figure(title, value, f"{low} to {high}" * (low != high))

    frauds = "let through" if action == Action.ALLOW else "caught"
    return [
        figure("Matches a day", found.matches_per_day),
        figure("Share of those that is fraud", found.fraud_share, "share"),
        figure(f"Extra frauds {frauds}, a month", found.a_month(change.frauds)),
        figure("What those frauds cost, a month", found.a_month(change.fraud_loss), "money"),
        figure(f"{_GOOD[action]}, a month", found.a_month(change.good)),
        figure("Net saving, a month", found.a_month(change.net_saving), "money"),
    ]
