"""Which workers are alive."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.jobs.models import Heartbeat

# Long enough to outlast a wait for SQLite's lock.
GONE_AFTER = timedelta(seconds=90)
FORGOTTEN_AFTER = timedelta(days=1)


def beat(worker: str) -> None:
    now = timezone.now()
    if not Heartbeat.objects.filter(worker=worker).update(seen_at=now):
        Heartbeat.objects.filter(seen_at__lt=now - FORGOTTEN_AFTER).delete()
        Heartbeat.objects.get_or_create(worker=worker)


def live_workers() -> QuerySet[Heartbeat]:
    return Heartbeat.objects.filter(seen_at__gt=timezone.now() - GONE_AFTER).order_by("worker")
