"""Which card key a database was started with. It reads the tables of any release."""

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS

from reviewqueue.backups.schema import has_tables
from reviewqueue.errors import Refusal
from reviewqueue.transactions.models import OrganisationSettings
from reviewqueue.transactions.organisation import card_key_check

KEY_FILE = "card_key"


def key_fits(key: str, alias: str = DEFAULT_DB_ALIAS) -> bool:
    if not has_tables(alias):
        return True
    return (
        not OrganisationSettings.objects.using(alias)
        .exclude(card_key_check=card_key_check(key))
        .exists()
    )


def require_card_key() -> None:
    """Under another, no new payment would link to a stored card, and migrations would mishash."""
    if not key_fits(settings.CARD_KEY):
        raise Refusal(
            f"The card key is not the one that this database was started with. It is read from "
            f"{key_place()}: put that one back. If it is lost, run `restore` on a backup, or on "
            "this data folder if the database is SQLite, from a new installation."
        )


def key_place() -> str:
    return str(settings.CARD_KEY_FILE or "REVIEWQUEUE_CARD_KEY")
