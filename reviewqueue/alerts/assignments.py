"""An admin's say over who has an alert."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from reviewqueue.accounts.models import User
from reviewqueue.alerts.claims import UNHELD
from reviewqueue.alerts.models import UNDECIDED, Alert, Verdict
from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_events
from reviewqueue.events.models import Event


@transaction.atomic
def assign_alerts(
    ids: Collection[int], to: User | None, *, actor: str, seen_at: datetime | None = None
) -> int:
    """Reserve undecided alerts for one person, or with None release them. Any claim ends.

    Those that another admin has assigned since `seen_at` are left alone.
    """
    if to and not (to.is_active and to.can_review):
        raise Refusal(f"{to.username} cannot review alerts.")
    undecided = Alert.objects.filter(pk__in=ids, status__in=UNDECIDED).order_by("pk")
    changed = list(undecided.select_for_update().values_list("pk", flat=True))
    if seen_at:
        subjects = {f"alert:{pk}": pk for pk in changed}
        since = Event.objects.filter(
            subject__in=subjects, action="alert.assigned", created_at__gt=seen_at
        )
        taken = set(since.exclude(actor=actor).values_list("subject", flat=True))
        changed = [pk for subject, pk in subjects.items() if subject not in taken]
    Alert.objects.filter(pk__in=changed).update(assigned_to=to, **UNHELD)
    # An undo of the "unsure" that came before must not take this back too.
    Verdict.objects.filter(alert__in=changed, undone_at=None).update(assigned_before=to)
    snapshot = {"to": to.username} if to else {}
    action = "alert.assigned" if to else "alert.released"
    record_events(action, [(f"alert:{pk}", snapshot) for pk in changed], actor=actor)
    return len(changed)


def release_all_of(user: User, *, actor: str) -> None:
    theirs = Alert.objects.filter(Q(held_by=user) | Q(assigned_to=user))
    assign_alerts(list(theirs.values_list("pk", flat=True)), None, actor=actor)
