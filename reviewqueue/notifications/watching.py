"""Telling of each trouble once, and of its end."""

import logging
import threading
import time
from collections.abc import Collection
from datetime import timedelta

from django.db import close_old_connections, transaction
from django.urls import reverse
from django.utils import timezone

from reviewqueue.alerts.models import Topic
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.notifications.digest import day_to_digest, digest_of
from reviewqueue.notifications.models import Incident
from reviewqueue.notifications.sending import (
    addresses,
    prune_notifications,
    queue_message,
    send_due,
)
from reviewqueue.notifications.troubles import Trouble, Troubles

logger = logging.getLogger(__name__)

POLL_SECONDS, SLOW_POLL_SECONDS = 5, 600
# These read the rollups, which an import can keep busy for minutes.
SLOW_TOPICS = (Topic.CHARGEBACK_RATE, Topic.DIGEST)
# So that a trouble that comes and goes is told of once.
QUIET_BEFORE_ALL_CLEAR = timedelta(minutes=1)


def start_watching(topics: Collection[Topic], *, after_seconds: float) -> None:
    """Refuses an address that cannot be used. With none, it does nothing."""
    if addresses():
        for is_slow, seconds in ((False, POLL_SECONDS), (True, SLOW_POLL_SECONDS)):
            if some := [each for each in topics if (each in SLOW_TOPICS) == is_slow]:
                watcher = threading.Timer(after_seconds, _watch_forever, [some, seconds])
                watcher.daemon = True
                watcher.start()


def watch(topics: Collection[Topic]) -> None:
    """Safe from any number of processes."""
    muted, troubles = current_review_settings().muted_notifications, Troubles()
    incidents = list(Incident.objects.all())
    for topic in topics:
        told = {each.key: each for each in incidents if each.topic == topic}
        if topic in muted:
            for each in told.values():
                each.delete()
            continue
        try:
            present = _digests(told) if topic == Topic.DIGEST else troubles.of(topic)
        except Exception as error:
            # One that cannot be checked must not silence the rest.
            logger.warning("“%s” could not be checked, and will be again: %s", topic.label, error)
            continue
        for trouble in present:
            if trouble.key not in told or trouble.is_grave > told[trouble.key].is_grave:
                _tell(topic, trouble)
        for key, incident in told.items():
            _follow(incident, is_present=any(each.key == key for each in present))
    if Topic.DIGEST in topics:
        prune_notifications()
    send_due()


def _digests(told: Collection[str]) -> list[Trouble]:
    if not (day := day_to_digest(timezone.now())):
        return []
    # It takes work, so it is written only if it is yet to be sent.
    text = "" if str(day) in told else digest_of(day)
    return [
        Trouble(f"Fraud digest for {day.day} {day:%b %Y}", text, reverse("overview"), "", str(day))
    ]


def _tell(topic: Topic, trouble: Trouble) -> None:
    named = {"topic": topic, "key": trouble.key}
    details = {"all_clear": trouble.all_clear, "path": trouble.path, "is_grave": trouble.is_grave}
    with transaction.atomic():
        # Another process may have told of it just now.
        _, is_new = Incident.objects.get_or_create(details, **named)
        milder = Incident.objects.filter(**named, is_grave__lt=trouble.is_grave)
        if is_new or milder.update(**details):
            kind = "warning" if trouble.all_clear else "info"
            queue_message(kind, trouble.title, trouble.text, trouble.path)


def _follow(incident: Incident, *, is_present: bool) -> None:
    now, stored = timezone.now(), Incident.objects.filter(pk=incident.pk)
    if is_present == bool(incident.quiet_since):
        stored.update(quiet_since=None if is_present else now)
    elif incident.quiet_since and now - incident.quiet_since >= QUIET_BEFORE_ALL_CLEAR:
        with transaction.atomic():
            if stored.delete()[0] and incident.all_clear:
                queue_message("success", "All clear", f"{incident.all_clear}.", incident.path)


def _watch_forever(topics: list[Topic], seconds: int) -> None:
    while True:
        try:
            watch(topics)
        except Exception as error:
            logger.warning("Notifications could not be checked, and will be again: %s", error)
            close_old_connections()
        time.sleep(seconds)
