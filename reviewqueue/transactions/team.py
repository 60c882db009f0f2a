"""The team's settings, and the check on the card key."""

from django.conf import settings
from django.db.models import F

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import only_row
from reviewqueue.events.log import TEAM, record_event
from reviewqueue.transactions.cards import keyed_hash
from reviewqueue.transactions.models import Team


def current_team() -> Team:
    if team := only_row(Team):
        return team
    check = card_key_check(settings.CARD_KEY)
    return Team.objects.get_or_create(pk=1, defaults={"card_key_check": check})[0]


def change_team(*, actor: str, **wanted: object) -> None:
    with pipeline_transaction():
        team = current_team()
        if changes := {
            name: value for name, value in wanted.items() if getattr(team, name) != value
        }:
            Team.objects.update(**changes)
            record_event("team.changed", TEAM, actor=actor, **changes)


def note_rewrite() -> None:
    """Have every process read the stored payments again."""
    Team.objects.update(rewrites=F("rewrites") + 1)


def card_key_check(key: str) -> str:
    return keyed_hash("card key check", key)
