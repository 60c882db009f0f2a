"""The team's settings, and the check on the card key."""

from django.conf import settings
from django.db.models import F

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import only_row
from reviewqueue.events.log import TEAM, record_event
from reviewqueue.transactions.cards import keyed_hash
from reviewqueue.transactions.models import OrganisationSettings


def current_organisation() -> OrganisationSettings:
    if organisation := only_row(OrganisationSettings):
        return organisation
    check = card_key_check(settings.CARD_KEY)
    return OrganisationSettings.objects.get_or_create(pk=1, defaults={"card_key_check": check})[0]


def change_organisation(*, actor: str, **wanted: object) -> None:
    with pipeline_transaction():
        organisation = current_organisation()
        if changes := {
            name: value for name, value in wanted.items() if getattr(organisation, name) != value
        }:
            OrganisationSettings.objects.update(**changes)
            record_event("team.changed", TEAM, actor=actor, **changes)


def note_rewrite() -> None:
    """Have every process read the stored payments again."""
    OrganisationSettings.objects.update(rewrites=F("rewrites") + 1)


def card_key_check(key: str) -> str:
    return keyed_hash("card key check", key)
