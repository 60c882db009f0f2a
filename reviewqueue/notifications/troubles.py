"""What is wrong just now. A message has counts and ids, and no text that anyone has sent."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from django.db.models import Min
from django.urls import reverse

from reviewqueue.alerts.deadlines import any_lapsing, count_overdue
from reviewqueue.alerts.declines import recently_counted
from reviewqueue.alerts.models import HourlyCount, Topic
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.connectors.stripe.lapses import count_lapsing
from reviewqueue.connectors.stripe.status import troubled_actions
from reviewqueue.reports.dashboards.chargeback_rate import chargeback_rates
from reviewqueue.reports.patterns import current_attacks
from reviewqueue.reports.status import Status, present_status
from scoring.evaluation.spikes import DAYS_REMEMBERED, is_spike, usual_count

FEWEST_ALERTS, FEWEST_DECLINES = 10, 4
# Until then nobody knows how many alerts are usual. Declines are news from the first day.
DAYS_TO_KNOW_ALERTS = 3
MOST_HOURS_LOOKED_AT = 48


class Trouble(NamedTuple):
    title: str
    text: str
    path: str
    all_clear: str
    key: str = ""
    # It is told of again on becoming so.
    is_grave: bool = False


class Troubles:
    """A method for each `Topic` but the digest, named as that is."""

    def of(self, topic: Topic) -> list[Trouble]:
        return list(getattr(self, topic.value)())

    def alert_spike(self) -> Iterator[Trouble]:
        if text := _spike(
            lambda each: each.held, FEWEST_ALERTS, DAYS_TO_KNOW_ALERTS, "held for review"
        ):
            yield Trouble(
                "A spike in alerts",
                text,
                reverse("queue", query={"sort": "newest"}),
                "Alerts are back to their usual rate",
            )

    def decline_spike(self) -> Iterator[Trouble]:
        if text := _spike(
            lambda each: each.declined + each.blocked, FEWEST_DECLINES, 0, "declined or blocked"
        ):
            yield Trouble(
                "A spike in declines",
                f"{text} This may be an attack, or a rule that is too wide.",
                _declined(),
                "Declines are back to their usual rate",
            )

    def decline_cap(self) -> Iterator[Trouble]:
        if self._status.capped:
            text = (
                "Payments that would be declined are being held for review instead. "
                "Check the declines, and if they are right, raise the cap."
            )
            yield Trouble(
                "Declines have reached their cap for the hour",
                text,
                _declined(),
                "Declines are under their cap again",
            )

    def pattern(self) -> Iterator[Trouble]:
        for each in current_attacks():
            yield Trouble(
                "Fraud is confirmed in a new kind of payment",
                (
                    f"Pattern {each.pk} has grown suddenly, "
                    f"and reviews or chargebacks show it to be fraud."
                ),
                reverse("pattern", args=[each.pk]),
                f"Pattern {each.pk} has died down, or was dismissed",
                str(each.pk),
            )

    def backlog(self) -> Iterator[Trouble]:
        if count := count_overdue():
            text = f"Alerts that have waited longer than the time allowed: {count:,}."
            yield Trouble(
                "Alerts are overdue",
                text,
                reverse("queue", query={"view": "overdue"}),
                "No alert is overdue any more",
            )

    def silent_feed(self) -> Iterator[Trouble]:
        if self._status.is_silent and (last := self._status.last_live_payment):
            text = (
                f"The last live payment came at {last:%H:%M} UTC on {last.day} {last:%b}. "
                f"Check what sends them."
            )
            yield Trouble(
                "Payments have stopped coming",
                text,
                reverse("batches"),
                "Payments are coming again",
            )

    def stalled_worker(self) -> Iterator[Trouble]:
        if (status := self._status).is_stalled or status.is_late:
            title = "No worker is running" if status.is_stalled else "Scoring is behind"
            text = "Batches are stored, but their decisions and alerts are late. Check the workers."
            yield Trouble(
                title,
                text,
                reverse("status"),
                "Workers are keeping up again",
                is_grave=status.is_stalled,
            )

    def webhook(self) -> Iterator[Trouble]:
        for pk in self._status.failing_webhooks:
            text = "Decisions are not reaching it. They are kept, and tried again."
            yield Trouble(
                f"Webhook {pk} is failing",
                text,
                reverse("webhook", args=[pk]),
                f"Webhook {pk} is no longer failing",
                str(pk),
            )

    def stripe(self) -> Iterator[Trouble]:
        if count := troubled_actions().count():
            text = f"Captures, cancellations or refunds that Stripe has not carried out: {count:,}."
            yield Trouble(
                "An action at Stripe has failed",
                text,
                reverse("stripe"),
                "No action at Stripe is failing any more",
            )

    def lapsing(self) -> Iterator[Trouble]:
        if count := count_lapsing():
            yield Trouble(
                "Authorisations are about to lapse",
                f"Payments that are lost within a day unless they are captured: {count:,}.",
                reverse("queue", query={"view": "escalated"})
                if any_lapsing()
                else reverse("stripe"),
                "No authorisation is about to lapse",
            )

    def refused_model(self) -> Iterator[Trouble]:
        # With no key, or each night's model would be news again.
        if name := self._status.held_back:
            text = f"Model {name} did not pass its checks, so the one before it is still live."
            yield Trouble(
                "A new model was refused", text, reverse("models"), "No model is held back any more"
            )

    def chargeback_rate(self) -> Iterator[Trouble]:
        rates = chargeback_rates(Knowledge())
        # One for each brand, about the programme that it is furthest into.
        for brand, each in {
            x.limit.brand: x for x in reversed(rates.warnings if rates else [])
        }.items():
            where = "heading over" if each.is_over else "near"
            yield Trouble(
                f"The chargeback rate is {where} {brand.title}'s limit",
                f"This month is heading for {each.rate or 0:.2%}. "
                f"The limit is {each.limit.rate:.2%}, "
                f"and applies from {each.limit.chargebacks:,} chargebacks a month.",
                reverse("dashboard_chargebacks"),
                f"The chargeback rate is no longer near {brand.title}'s limit",
                brand.name,
                each.is_over,
            )

    @cached_property
    def _status(self) -> Status:
        return present_status()


def _declined() -> str:
    return reverse("queue", query={"view": "declined"})


def _spike(count_of: Callable[[HourlyCount], int], fewest: int, days_needed: int, done: str) -> str:
    """In words, or a blank. Two hours count together too, since an attack may lie across them."""
    recent = recently_counted().order_by("-hour").values_list("hour", flat=True).distinct()
    if not (hours := list(recent[:MOST_HOURS_LOOKED_AT])):
        return ""
    counts, first = Counter[int](), HourlyCount.objects.aggregate(at=Min("hour"))["at"]
    since = hours[-1] - 24 * DAYS_REMEMBERED - 2
    for row in HourlyCount.objects.filter(hour__range=(since, hours[0])):
        counts[row.hour] += count_of(row)
    for hour in hours:
        days = min((hour - first) // 24, DAYS_REMEMBERED)
        for span, words in (([hour], "an hour"), ([hour - 1, hour], "two hours")):
            count = sum(counts.get(each, 0) for each in span)
            usual = sum(usual_count(counts, each, days) for each in span)
            if days >= days_needed and count >= fewest and is_spike(count, usual):
                usually = f"about {usual:,.0f}" if usual >= 1 else "fewer than 1"
                return (
                    f"{count:,} payments were {done} within {words}. "
                    f"At that time of day {usually} is usual."
                )
    return ""
