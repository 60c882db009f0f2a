from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.backups.restoring import restore
from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.preparation import prepare_tables
from reviewqueue.cli.progress import show_progress
from reviewqueue.events.log import COMMAND_LINE


class Command(ProductCommand):
    help = "Fill a new installation, on SQLite or PostgreSQL, from a backup."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path)

    def prepare(self) -> None:
        prepare_tables()

    def run(self, **options: Any) -> None:
        with show_progress() as progress:
            paused = restore(options["folder"], progress, actor=COMMAND_LINE)
        self.stdout.write(
            "It is restored. Keys, users and passwords ended since the backup work again."
        )
        if paused:
            self.stdout.write("Its webhooks are paused. An admin resumes them under Admin.")
