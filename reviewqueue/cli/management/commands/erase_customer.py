from typing import Any

from django.core.management.base import CommandParser
from django.db import connection

from reviewqueue.cli.base import ProductCommand, add_json_argument
from reviewqueue.errors import Refusal
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.privacy.customers import Person, erase_person
from reviewqueue.transactions.linking import finish_linking


class Command(ProductCommand):
    help = "Erase one customer's personal data. The figures and the audit log stay. No undo."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("value", help="their id, or what --by names")
        parser.add_argument("--by", default="customer", help="an entity type that names one person")
        add_json_argument(parser)

    def run(self, **options: Any) -> None:
        # There may be no worker to do it.
        finish_linking()
        erased = erase_person(Person.named(options["by"], options["value"]), actor=COMMAND_LINE)
        if options["json"]:
            self.print_json(erased._asdict())
        elif any(erased):
            self.stdout.write(
                f"Erased. Payments: {erased.payments:,}, rejected rows: {erased.rejected_rows:,}, "
                f"notes: {erased.notes:,}, rules: {erased.rules:,}."
            )
        if not any(erased):
            raise Refusal(
                f"No payment has this {options['by']}. Unless it was erased before, check its "
                f"spelling, and that {connection.settings_dict['NAME']} is the right database."
            )
