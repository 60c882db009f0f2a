from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import connection, transaction

from reviewqueue.backups.card_key import key_place
from reviewqueue.backups.creating import back_up
from reviewqueue.backups.schema import has_tables, is_behind
from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.progress import show_progress
from reviewqueue.errors import Refusal
from reviewqueue.events.log import COMMAND_LINE, TEAM, record_event
from reviewqueue.events.models import Event


class Command(ProductCommand):
    help = "Write everything but the keys to a new folder, while servers and workers run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)

    def prepare(self) -> None:
        if connection.vendor == "postgresql" and is_behind() and has_tables():
            raise Refusal(
                "This database is of an earlier release, and would be upgraded first. "
                "Back it up with that release, or with pg_dump."
            )
        super().prepare()

    def run(self, **options: Any) -> None:
        # A job run from the wrong folder would otherwise back up a new installation every night.
        if not Event.objects.exists():
            raise Refusal(
                "There is nothing to back up. Check REVIEWQUEUE_DATA_DIR or the database."
            )
        with show_progress() as progress:
            back_up(options["folder"], progress)
        with transaction.atomic():
            record_event("backup.taken", TEAM, actor=COMMAND_LINE)
        self.stdout.write(f"The backup is in {options['folder']}.")
        self.stdout.write(
            f"It does not hold the card key, which is in {key_place()}. Keep a copy of that "
            "apart from your backups: together they give card numbers back, and after a restore "
            "without it new cards will not link to old ones."
        )
