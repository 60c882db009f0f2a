"""The daily digest."""

from datetime import date, datetime, timedelta

from django.utils import timezone

from reviewqueue import money
from reviewqueue.alerts.models import WAITING, Alert
from reviewqueue.analytics.knowledge import RECENT_DAYS, Knowledge
from reviewqueue.policy.models import Rule, in_force
from reviewqueue.reports.dashboards.live_performance import alert_counts
from reviewqueue.reports.dashboards.overview import overview
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.dashboards.selection import Selection
from reviewqueue.reports.rules.results import results_of
from reviewqueue.transactions.days import end_of, start_of, team_zone
from reviewqueue.transactions.organisation import current_organisation

SENT_AT_HOUR = 8


def day_to_digest(now: datetime) -> date | None:
    local = now.astimezone(team_zone())
    return local.date() - timedelta(1) if local.hour >= SENT_AT_HOUR else None


def digest_of(day: date) -> str:
    knowledge = Knowledge()
    start, end = start_of(day, knowledge.zone), end_of(day, knowledge.zone)
    selection = Selection(Scope(start, end), knowledge=knowledge)
    (counts,), (payments,) = (
        alert_counts(selection, selection.whole, 1),
        selection.totals(selection.whole, 1),
    )
    (declined,) = selection.totals(selection.whole, 1, selection.payments.was_declined)
    lines = [
        (
            f"Payments: {payments:,}. Held for review: {counts.flagged - declined:,}. "
            f"Declined or blocked: {declined:,}."
        ),
        f"Alerts waiting now: {Alert.objects.filter(status__in=WAITING).count():,}.",
    ]
    if found := overview(
        Scope(start_of(day - timedelta(RECENT_DAYS - 1), knowledge.zone), end), None, knowledge
    ):
        result, currency = found.now, current_organisation().reporting_currency
        rates = {"precision": result.figures.precision.value, "recall": result.figures.recall.value}
        sums = {"fraud loss": result.fraud_loss.value, "net saving": result.savings.net.value}
        said = [f"{name} {each:.0%}" for name, each in rates.items() if each is not None]
        said += (
            f"{name} {money.display_rounded(round(x), currency)}"
            for name, x in sums.items()
            if x is not None
        )
        lines.append(f"The last {RECENT_DAYS} days, as estimated: {', '.join(said)}.")
    rules = list(Rule.objects.filter(in_force(timezone.now()), is_shadow=False))
    if losing := sum(each.has_stopped_paying for each in results_of(rules, knowledge).values()):
        lines.append(f"Rules that have stopped paying: {losing}.")
    return "\n".join(lines)
