"""Emerging patterns, with what reviews have said of each."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Q

from reviewqueue.alerts.models import WAITING, Alert, AlertStatus, Answer
from reviewqueue.database.selects import among
from reviewqueue.patterns.attacks import is_confirmed, with_answers
from reviewqueue.patterns.checks import prospect_of
from reviewqueue.patterns.models import Check, Pattern
from reviewqueue.patterns.wording import counts_of, in_a_sentence, name_of
from reviewqueue.transactions.models import Transaction, TransactionQuerySet
from scoring.patterns.checks import MOSTLY_CAUGHT

# An attack is news for so long after it is confirmed. After that only the navigation counts it.
NEWS_FOR = timedelta(weeks=2)
ENDED_SHOWN_FOR, MOST_ENDED = timedelta(weeks=13), 20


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

    @property
    def spans_weeks(self) -> bool:
        return self.pattern.counted_on - self.pattern.began_on >= timedelta(weeks=1)

    @property
    def looks_honest(self) -> bool:
        """Its checks have stopped, not for want of answers, and few reviews of it found fraud."""
        is_settled = not (self.is_attack or self.gets_checks or self.waiting)
        return is_settled and self.frauds < MOSTLY_CAUGHT * self.reviewed


@dataclass(frozen=True)
class Listing:
    attacks: list[PatternRow]
    growing: list[PatternRow]
    # Their growth is within what noise can give.
    possible: list[PatternRow]
    dismissed: list[PatternRow]
    ended: list[PatternRow]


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
    standing = [each for each in current if not each.pattern.dismissed_at]
    others = [each for each in standing if not each.is_attack]
    return Listing(
        attacks=[each for each in standing if each.is_attack],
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
    alerts = Alert.objects.filter(transaction__in=payments_of(pattern))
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
    )
