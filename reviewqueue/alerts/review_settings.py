"""The settings for working alerts."""

from django.db import transaction

from reviewqueue.alerts.models import ReviewSettings
from reviewqueue.database.remembering import remembered
from reviewqueue.database.selects import only_row
from reviewqueue.events.log import TEAM, record_event


@remembered
def current_review_settings() -> ReviewSettings:
    return only_row(ReviewSettings) or ReviewSettings(pk=1)


@transaction.atomic
def change_review_settings(*, actor: str, **settings: object) -> None:
    ReviewSettings.objects.update_or_create(pk=1, defaults=settings)
    record_event("desk.changed", TEAM, actor=actor, **settings)
