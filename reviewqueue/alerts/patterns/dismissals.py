"""An admin's word that a pattern is honest, such as a promotion."""

from django.utils import timezone

from reviewqueue.alerts.patterns.models import Pattern
from reviewqueue.database.locks import decision_transaction
from reviewqueue.events.log import record_event


def dismiss_pattern(pattern: Pattern, *, actor: str) -> None:
    """It gets no more checks. Those already in the queue stay."""
    with decision_transaction():
        undismissed = Pattern.objects.filter(pk=pattern.pk, dismissed_at=None)
        if undismissed.update(dismissed_by=actor, dismissed_at=timezone.now()):
            record_event("pattern.dismissed", pattern.subject, actor=actor)


def restore_pattern(pattern: Pattern, *, actor: str) -> None:
    with decision_transaction():
        dismissed = Pattern.objects.filter(pk=pattern.pk, dismissed_at__isnull=False)
        if dismissed.update(dismissed_by="", dismissed_at=None):
            record_event("pattern.restored", pattern.subject, actor=actor)
