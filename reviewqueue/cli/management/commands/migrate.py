from typing import Any

from django.core.management.base import CommandError
from django.core.management.commands import migrate

from reviewqueue.backups.card_key import require_card_key
from reviewqueue.cli.preparation import prepare_database
from reviewqueue.errors import Refusal


class Command(migrate.Command):
    """Django's own, which when typed would skip the key check, the backup and the cleaning."""

    is_typed = False

    def run_from_argv(self, argv: list[str]) -> None:
        self.is_typed = True
        super().run_from_argv(argv)

    def handle(self, *args: Any, **options: Any) -> None:
        if self.is_typed and not (options["plan"] or options["check_unapplied"]):
            try:
                require_card_key() if options["app_label"] else prepare_database()
            except Refusal as error:
                raise CommandError(str(error)) from error
        super().handle(*args, **options)
