from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.backups.card_key import key_place
from reviewqueue.backups.restoring import COST_OF_A_NEW_KEY, restore
from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.preparation import prepare_tables
from reviewqueue.cli.progress import show_progress
from reviewqueue.events.log import COMMAND_LINE


class Command(ProductCommand):
    help = "Fill a new installation, on SQLite or PostgreSQL, from a backup."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)
        parser.add_argument(
            "--without-card-key",
            action="store_true",
            help="go on if its card key is lost; new cards will then not link to old ones",
        )

    def prepare(self) -> None:
        prepare_tables()

    def run(self, **options: Any) -> None:
        with show_progress() as progress:
            restored = restore(
                options["folder"],
                progress,
                without_key=options["without_card_key"],
                actor=COMMAND_LINE,
            )
        self.stdout.write(
            "It is restored. If you revoked any keys, users or passwords after the backup, "
            "revoke them again."
        )
        if restored.has_new_key:
            self.stdout.write(f"Its card key is now the one in {key_place()}. Keep a copy of that.")
            self.stdout.write(COST_OF_A_NEW_KEY)
        if restored.paused_webhooks:
            self.stdout.write("Its webhooks are paused. An admin resumes them under Admin.")
        if restored.stopped_stripe:
            self.stdout.write("Stripe is back on a dry run. An admin ends that under Admin.")
