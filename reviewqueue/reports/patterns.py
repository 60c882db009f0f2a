"""Emerging patterns, with what reviews have said of each."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Count, Q, QuerySet

from reviewqueue.alerts.models import WAITING, Alert, AlertStatus, Answer
from reviewqueue.database.selects import among
from reviewqueue.patterns.checks import prospect_of
from reviewqueue.patterns.models import Check, Pattern
from reviewqueue.patterns.wording import counts_of, in_a_sentence, name_of
from reviewqueue.transactions.models import Transaction, TransactionQuerySet
from scoring.patterns.checks import Prospect, is_attack

# An attack is news for so long. After that only the navigation counts it.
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
        """Its checks have stopped, and not for want of answers."""
        return not (self.is_attack or self.gets_checks or self.waiting)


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
    current = _with_answers().filter(is_current=True, dismissed_at=None).order_by("-pk")
    return [
        Attack(
            each.pk,
            in_a_sentence(each),
            each.counted_on - each.found_on < NEWS_FOR,
        )
        for each in current
        if _is_attack(each)
    ]


def list_patterns(day: date) -> Listing:
    """As of the search of this day."""
    past = _with_answers().filter(
        Q(is_clear=True) | Q(dismissed_at__isnull=False) | Q(fraud_checks__gte=2),
        is_current=False,
        counted_on__gt=day - ENDED_SHOWN_FOR,
    )
    current = sorted(
        map(_row, _with_answers().filter(is_current=True)),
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
    pattern = _with_answers().filter(pk=pk).first()
    return _row(pattern) if pattern else None


def payments_of(pattern: Pattern) -> TransactionQuerySet:
    """With any that was checked under an earlier description."""
    checked = Check.objects.filter(pattern=pattern).values_list("alert__transaction", flat=True)
    return Transaction.objects.filter(among("pk", {*pattern.payment_ids, *checked}), erased_at=None)


def _with_answers() -> QuerySet[Pattern]:
    decided = Q(checks__alert__status=AlertStatus.DECIDED)
    return Pattern.objects.annotate(
        made_checks=Count("checks"),
        decided_checks=Count("checks", filter=decided),
        fraud_checks=Count("checks", filter=decided & Q(checks__alert__verdict__answer="fraud")),
    )


def _is_attack(pattern: Pattern) -> bool:
    frauds, decided = (vars(pattern)[name] for name in ("fraud_checks", "decided_checks"))
    answers = [True] * frauds + [False] * (decided - frauds)
    return is_attack(Prospect(pattern.new_share, pattern.is_clear, answers), pattern.fraud_share)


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
        is_attack=_is_attack(pattern),
        gets_checks=prospect_of(pattern, pattern.counted_on).promise() > 0,
    )
