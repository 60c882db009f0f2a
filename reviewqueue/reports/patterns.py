"""Emerging patterns, with what reviews have said of each."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Q

from reviewqueue.alerts.models import WAITING, Alert, AlertStatus, Answer
from reviewqueue.alerts.patterns.attacks import is_confirmed, with_answers
from reviewqueue.alerts.patterns.checks import prospect_of
from reviewqueue.alerts.patterns.models import Check, Pattern
from reviewqueue.alerts.patterns.wording import counts_of, in_a_sentence, name_of
from reviewqueue.database.selects import among
from reviewqueue.transactions.models import Transaction, TransactionQuerySet
from scoring.decisions.patterns.checks import FRAUD_VERDICTS_IF_HONEST, MOSTLY_CAUGHT

# An attack is news for so long after it is confirmed. After that only the navigation counts it.
NEWS_FOR = timedelta(weeks=2)
ENDED_SHOWN_FOR, MOST_ENDED = timedelta(weeks=13), 20
# So many reviews speak for a pattern even while its checks go on.
MANY_REVIEWS = 20
LATEST_PAYMENTS, MOSTLY_HELD = 20, 0.8


@dataclass(frozen=True)
class Attack:
    pk: int
    summary: str
    is_news: bool


@dataclass(frozen=True)
class PatternRow:
    pattern: Pattern
    name: str
    counts: str
    # Of its payments since it began, whatever raised their alerts.
    reviewed: int
    frauds: int
    waiting: int
    checks: int
    is_attack: bool
    gets_checks: bool
    # Of its latest live payments. None if it has none.
    held_share: float | None = None

    @property
    def is_mostly_held(self) -> bool:
        return (self.held_share or 0) >= MOSTLY_HELD

    @property
    def looks_honest(self) -> bool:
        """Few reviews found fraud, and either its checks have stopped or the reviews are many."""
        if self.is_attack:
            return False
        if not (self.gets_checks or self.waiting):
            return self.frauds < MOSTLY_CAUGHT * self.reviewed
        by_mistake = 2 * FRAUD_VERDICTS_IF_HONEST * self.reviewed
        return self.reviewed >= MANY_REVIEWS and self.frauds <= by_mistake


@dataclass(frozen=True)
class Listing:
    attacks: list[PatternRow]
    growing: list[PatternRow]
    # Their growth is within what noise can give.
    possible: list[PatternRow]
    dismissed: list[PatternRow]
    ended: list[PatternRow]

    @property
    def attacks_are_held(self) -> bool:
        return all(each.is_mostly_held for each in self.attacks)


def current_attacks() -> list[Attack]:
    """One query, unless there is any."""
    current = with_answers().filter(is_current=True, dismissed_at=None).order_by("-pk")
    return [
        Attack(
            each.pk,
            in_a_sentence(each),
            each.counted_on - (each.confirmed_on or each.counted_on) < NEWS_FOR,
        )
        for each in current
        if each.is_up_to_date and is_confirmed(each)
    ]


def list_patterns(day: date) -> Listing:
    """As of the search of this day."""
    past = with_answers().filter(
        Q(is_clear=True) | Q(dismissed_at__isnull=False) | Q(fraud_checks__gte=2),
        is_current=False,
        counted_on__gt=day - ENDED_SHOWN_FOR,
    )
    current = sorted(
        map(_row, with_answers().filter(is_current=True)),
        key=lambda row: (row.looks_honest, -row.frauds, -row.pattern.this_week, row.pattern.pk),
    )
    undismissed = [each for each in current if not each.pattern.dismissed_at]
    others = [each for each in undismissed if not each.is_attack]
    return Listing(
        attacks=[each for each in undismissed if each.is_attack],
        growing=[each for each in others if each.pattern.is_clear],
        possible=[each for each in others if not each.pattern.is_clear],
        dismissed=[each for each in current if each.pattern.dismissed_at],
        ended=list(map(_row, past.order_by("-counted_on", "-pk")[:MOST_ENDED])),
    )


def pattern_row(pk: int) -> PatternRow | None:
    pattern = with_answers().filter(pk=pk).first()
    return _row(pattern) if pattern else None


def payments_of(pattern: Pattern) -> TransactionQuerySet:
    """With any that was checked under an earlier description."""
    checked = Check.objects.filter(pattern=pattern).values_list("alert__transaction", flat=True)
    return Transaction.objects.filter(among("pk", {*pattern.payment_ids, *checked}), erased_at=None)


def _row(pattern: Pattern) -> PatternRow:
    payments = payments_of(pattern)
    live = payments.filter(decision__isnull=False, batch__is_history=False)
    held = live.order_by("-occurred_at").values_list("decision__flagged", flat=True)
    latest = list(held[:LATEST_PAYMENTS])
    alerts = Alert.objects.filter(transaction__in=payments)
    found = Counter(alerts.values_list("status", "verdict__answer"))
    frauds = found[AlertStatus.DECIDED, Answer.FRAUD]
    return PatternRow(
        pattern,
        name_of(pattern),
        counts_of(pattern),
        reviewed=frauds + found[AlertStatus.DECIDED, Answer.LEGITIMATE],
        frauds=frauds,
        waiting=sum(count for (status, _), count in found.items() if status in WAITING),
        checks=vars(pattern)["made_checks"],
        is_attack=is_confirmed(pattern),
        gets_checks=prospect_of(pattern, pattern.counted_on).promise() > 0,
        held_share=sum(latest) / len(latest) if latest else None,
    )
