"""The settings for working alerts."""

from django.db import transaction

from reviewqueue.alerts.models import Desk
from reviewqueue.database.selects import only_row
from reviewqueue.events.log import TEAM, record_event


def current_desk() -> Desk:
    return only_row(Desk) or Desk(pk=1)


@transaction.atomic
def change_desk(*, actor: str, **settings: object) -> None:
    Desk.objects.update_or_create(pk=1, defaults=settings)
    record_event("desk.changed", TEAM, actor=actor, **settings)
