"""Which patterns have confirmed fraud, and since when."""

from datetime import date

from django.db.models import Count, Q, QuerySet

from reviewqueue.alerts.models import AlertStatus
from reviewqueue.alerts.patterns.models import Pattern
from scoring.decisions.patterns.checks import PatternStats, is_attack


def with_answers() -> QuerySet[Pattern]:
    decided = Q(checks__alert__status=AlertStatus.DECIDED)
    return Pattern.objects.annotate(
        made_checks=Count("checks"),
        decided_checks=Count("checks", filter=decided),
        fraud_checks=Count("checks", filter=decided & Q(checks__alert__verdict__answer="fraud")),
    )


def is_confirmed(pattern: Pattern) -> bool:
    """For one that `with_answers` gave."""
    frauds, decided = (vars(pattern)[name] for name in ("fraud_checks", "decided_checks"))
    answers = [True] * frauds + [False] * (decided - frauds)
    return is_attack(
        PatternStats(pattern.new_share, pattern.is_clear, answers), pattern.fraud_share
    )


def date_confirmations(day: date) -> None:
    """Call once this day's search has stored its patterns."""
    confirmed = [each.pk for each in with_answers().filter(is_current=True) if is_confirmed(each)]
    Pattern.objects.filter(pk__in=confirmed, confirmed_on=None).update(confirmed_on=day)
    Pattern.objects.filter(is_current=True).exclude(pk__in=confirmed).update(confirmed_on=None)
