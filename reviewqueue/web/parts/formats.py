"""How money, scores, rates and times are worded on pages."""

from datetime import UTC, date, datetime

from django import template
from django.conf import settings
from django.core.cache import caches
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from reviewqueue import money
from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.accounts.users import has_admin
from reviewqueue.alerts.deadlines import is_overdue
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.wording import cutoff_text, number, threshold_text
from reviewqueue.registry.columns import input_title
from reviewqueue.registry.models import ModelVersion
from reviewqueue.reports.patterns import Attack, current_attacks
from reviewqueue.reports.payments.listing import DECISIONS, HISTORY
from reviewqueue.reports.status import Status, present_status
from reviewqueue.transactions.days import day_of, team_zone
from reviewqueue.transactions.entities import is_link, links_of, shown_value
from reviewqueue.transactions.entity_types import CARD, EntityType
from reviewqueue.transactions.models import Transaction
from reviewqueue.web.stale import seen_field
from scoring.evaluation.intervals import Estimate

register = template.Library()

register.filter("money", money.display)
register.filter("rounded_money", money.display_rounded)
register.filter("number", number)
register.filter("cutoff", cutoff_of)
register.filter("threshold", threshold_text)
register.filter("cutoff_text", cutoff_text)
register.filter("is_overdue", is_overdue)
register.simple_tag(seen_field, name="seen")
register.simple_tag(has_admin)

ATTACKS = "attacks"
ACTIONS = {
    "alert.raised": "Raised",
    "alert.declined": "Turned away with no review",
    "alert.claimed": "Opened for review",
    "alert.decided": "Decided",
    "alert.escalated": "Passed to an admin",
    "alert.corrected": "Corrected",
    "alert.verdict_undone": "Verdict undone",
    "alert.second_review": "Second opinion",
    "alert.second_review_undone": "Second opinion undone",
    "alert.rose": "Moved up: linked to a confirmed fraud",
    "alert.fell_back": "Moved back: the link to a fraud no longer counts",
    "alert.skipped": "Skipped",
    "alert.assigned": "Assigned",
    "alert.released": "Released",
    "alert.noted": "Note",
    "alert.expired": "Expired unreviewed",
    "alert.lapsing": "Escalated, since its authorisation is about to lapse",
    "stripe.capture_done": "Captured at Stripe",
    "stripe.cancel_done": "Cancelled at Stripe",
    "stripe.refund_done": "Refunded at Stripe",
    "stripe.capture_failed": "Could not be captured at Stripe",
    "stripe.cancel_failed": "Could not be cancelled at Stripe",
    "stripe.refund_failed": "Could not be refunded at Stripe",
    "alert.cleared": "Cleared by a new policy",
    "alert.cancelled": "Closed: the payment was stopped",
    "alert.requested": "Sent to the queue",
    "alert.put_aside": "Put aside",
    "payment.noted": "Note",
    "payment.reported": "Reported",
    "payment.report_undone": "Report undone",
    "transaction.status_changed": "New status",
    "case.opened": "Opened",
    "case.edited": "Title or summary changed",
    "case.status_set": "New status",
    "case.assigned": "Assigned",
    "case.payments_added": "Payments added",
    "case.payment_removed": "A payment taken out",
    "case.entity_added": "Entity added",
    "case.entity_removed": "An entity taken out",
    "case.decided": "Verdict",
    "case.commented": "Comment",
    "case.file_added": "File attached",
    "case.file_removed": "File removed",
    "case.file_downloaded": "File downloaded",
}


@register.simple_tag
def recent_status() -> Status | None:
    """Every page shows it, and most cannot spare the queries."""
    return caches["local"].get_or_set("status", present_status, 10)


@register.simple_tag
def recent_attacks(user: object) -> list[Attack] | None:
    is_allowed = getattr(user, "role", None) in PEOPLE
    return caches["local"].get_or_set(ATTACKS, current_attacks, 10) if is_allowed else None


@register.simple_tag
def single_sign_on() -> dict[str, str] | None:
    return {"id": settings.OIDC_ID, "name": settings.OIDC_NAME} if settings.OIDC_URL else None


@register.simple_tag
def demo_notice() -> str:
    return settings.DEMO_NOTICE


@register.filter
def percent(share: float | None, digits: int = 1) -> str:
    """Never rounds a share to 0% or 100% unless it is."""
    if share is None:
        return "undefined"
    step = 10.0 ** -(digits + 2)
    if 0 < share < step:
        return f"<{step:.{digits}%}"
    if 1 - step < share < 1:
        return f">{1 - step:.{digits}%}"
    return f"{round(100 * share, digits):g}%"


def two_digits(estimate: float) -> float:
    return float(f"{estimate:.2g}")


@register.filter
def about(units: float, currency: str) -> str:
    return money.display_rounded(round(two_digits(units)), currency)


@register.filter
def roughly(count: float) -> str:
    return f"{two_digits(count):,.0f}"


def counted(number: int, one: str, several: str) -> str:
    return f"{number:,} {one if number == 1 else several}"


@register.filter
def score(value: float, version: ModelVersion) -> str:
    return percent(value) if version.is_calibrated else number(value)


@register.filter
def one_in(probability: float) -> str:
    return f"1 in {1 / probability:,.0f}"


@register.filter
def payer(payment: Transaction) -> str:
    """Who paid, by whatever is known."""
    names = (getattr(payment, each) for each in ("customer", "email"))
    return next(filter(is_link, names), payment.card_last4 and f"•••• {payment.card_last4}")


@register.filter
def particulars(payment: Transaction) -> list[tuple[str, str]]:
    """What says who paid and from where, but for the card."""
    entities = (each for each in links_of(payment) if each.is_personal and each is not CARD)
    return [(each.title, shown_value(payment, each)) for each in entities]


@register.filter
def decision_name(decision: str | None) -> str:
    return DECISIONS[decision or HISTORY]


@register.filter
def daily(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"


@register.filter
def interval(estimate: Estimate) -> str:
    return "" if estimate.value is None else f"{percent(estimate.low)} to {percent(estimate.high)}"


@register.filter(expects_localtime=True)
def day(value: date | None) -> str:
    """The one way in which pages write a date. `times.js` follows it."""
    return f"{value.day} {value:%b %Y}" if value else ""


@register.filter(expects_localtime=True)
def day_and_time(moment: datetime) -> str:
    return f"{day(moment)}, {moment:%H:%M}"


@register.filter
def when(moment: datetime | str) -> SafeString:
    """UTC, which the page's script rewrites in the reader's zone. An event keeps ISO text."""
    if isinstance(moment, str):
        moment = datetime.fromisoformat(moment).astimezone(UTC)
    return format_html(
        '<time datetime="{}">{} UTC</time>', moment.isoformat(), day_and_time(moment)
    )


@register.filter
def team_day(moment: datetime | str) -> date:
    """Its day in the team's zone. A report keeps times as ISO text."""
    return day_of(
        datetime.fromisoformat(moment) if isinstance(moment, str) else moment, team_zone()
    )


@register.filter
def score_name(version: ModelVersion) -> str:
    if version.is_calibrated:
        return "Probability of fraud"
    return "Score from your own model" if version.is_external else "How unusual, from 0 to 1"


@register.filter
def action(name: str) -> str:
    return ACTIONS.get(name, name)


@register.filter
def age(moment: datetime) -> str:
    return duration((timezone.now() - moment).total_seconds())


@register.filter
def duration(seconds: float) -> str:
    length, unit = next(
        (each for each in ((86_400, "d"), (3_600, "h"), (60, "min")) if seconds >= 2 * each[0]),
        (1, "s"),
    )
    return f"{max(seconds, 0) // length:.0f} {unit}"


register.filter("input_title", input_title)


@register.filter
def other_party(entity: EntityType) -> str:
    """What tells an entity's payments apart: where a customer shopped, but who used a device."""
    return "merchant" if entity.has_timeline else "customer"


@register.filter
def details(snapshot: dict[str, object]) -> str:
    """An event's snapshot, without blanks or the internal ids that its subject already leads to."""
    return " · ".join(
        f"{name}: {number(value) if isinstance(value, float) else value}"
        for name, value in snapshot.items()
        if value not in ("", None) and name not in ("transaction", "note")
    )
