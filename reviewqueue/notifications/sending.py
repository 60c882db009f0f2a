"""The operator's addresses, and getting messages to them."""

import logging
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from reviewqueue.addresses import base_url
from reviewqueue.errors import Refusal
from reviewqueue.events.log import TEAM, record_event
from reviewqueue.notifications.models import Notification
from reviewqueue.transactions.cards import keyed_hash

logger = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=20), timedelta(minutes=30)
GIVEN_UP_AFTER, KEPT_FOR = timedelta(days=1), timedelta(days=30)
# So many failed attempts, or a message that the service always refuses would hold up the rest.
PASSED_OVER_AFTER = 3


def addresses() -> dict[str, Any]:
    """Apprise's service for each, by its keyed hash."""
    return _services(settings.NOTIFY_URLS) if settings.NOTIFY_URLS.strip() else {}


@cache
def _services(urls: str) -> dict[str, Any]:
    # Here, since it takes a second to load and most installations never need it.
    from apprise import Apprise, AppriseAsset
    from apprise.utils.parse import parse_urls

    asset = AppriseAsset(
        app_id="reviewqueue",
        app_desc="reviewqueue",
        app_url=base_url(),
        image_url_mask="",
        image_url_logo="",
    )
    services = {}
    for number, url in enumerate(parse_urls(urls), 1):  # type: ignore[no-untyped-call]
        if (service := Apprise.instantiate(url, asset=asset)) is None:
            raise Refusal(
                f"Address {number} of REVIEWQUEUE_NOTIFY_URLS is not one that Apprise can use."
            )
        services[keyed_hash(url)] = service
    return services


def queue_message(kind: str, title: str, text: str, path: str) -> list[Notification]:
    """In the caller's transaction."""
    body = f"{text}\n{base_url()}{path}".strip()
    return Notification.objects.bulk_create(
        Notification(
            address=address, service=str(service.service_name), kind=kind, title=title, body=body
        )
        for address, service in addresses().items()
    )


def send_due() -> None:
    """Safe from any number of processes. A message is tried only after all that are older."""
    for address in addresses():
        owed = Notification.objects.filter(address=address, due_at__isnull=False).order_by("pk")
        if not owed.filter(due_at__lte=timezone.now()).exists():
            continue
        for message in owed:
            if not _claim(message) or not (_send(message) or message.attempts >= PASSED_OVER_AFTER):
                break


def send_test(path: str, *, actor: str) -> list[Notification]:
    """At once, and not again if it fails."""
    with transaction.atomic():
        made = queue_message(
            "info", "A test from reviewqueue", "Notifications reach you here.", path
        )
        Notification.objects.filter(pk__in=[each.pk for each in made]).update(
            due_at=None, attempts=1
        )
        record_event("notifications.tested", TEAM, actor=actor)
    for each in made:
        _send(each)
    return made


def prune_notifications() -> None:
    now = timezone.now()
    Notification.objects.filter(due_at__isnull=False, created_at__lt=now - GIVEN_UP_AFTER).update(
        due_at=None
    )
    Notification.objects.filter(created_at__lt=now - KEPT_FOR).delete()


def _claim(message: Notification) -> bool:
    """Put it off first, so that no other process sends it meanwhile, and a crash loses nothing."""
    now, wait = timezone.now(), min(FIRST_WAIT * 2 ** min(message.attempts, 10), LONGEST_WAIT)
    unclaimed = Notification.objects.filter(pk=message.pk, attempts=message.attempts, sent_at=None)
    message.attempts += 1
    idle = unclaimed.exclude(tried_at__gt=now - FIRST_WAIT)
    return bool(idle.update(attempts=message.attempts, tried_at=now, due_at=now + wait))


def _send(message: Notification) -> bool:
    from apprise import Apprise

    service = Apprise(addresses()[message.address])
    if not service.notify(
        message.body, message.title, notify_type=message.kind, body_format="text"
    ):
        logger.warning("%s did not accept a notification.", message.service)
        return False
    message.sent_at, message.due_at = timezone.now(), None
    message.save(update_fields=["sent_at", "due_at"])
    return True
