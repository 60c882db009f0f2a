"""What every command has in common."""

import json
import os
import sys
from abc import ABC, abstractmethod
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError

from reviewqueue.cli.preparation import prepare_database
from reviewqueue.errors import Refusal, describe_os_error
from reviewqueue.ingest.mappings import DATE_ORDERS

ERRORS_SHOWN = 20


class ProductCommand(BaseCommand, ABC):
    """Prepares the database, calls `run`, and turns a foreseeable failure into one line."""

    requires_system_checks = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    @abstractmethod
    def run(self, **options: Any) -> None: ...

    def prepare(self) -> None:
        prepare_database()

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.prepare()
            self.run(**options)
        except BrokenPipeError:
            # The reader, such as `head`, has had all that it wants.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except Refusal as error:
            raise CommandError(str(error)) from error
        except OSError as error:
            raise CommandError(describe_os_error(error)) from error
        except OperationalError as error:
            raise CommandError(f"The database failed: {' '.join(str(error).split())}") from error

    def print_json(self, document: object) -> None:
        self.stdout.write(json.dumps(document, cls=DjangoJSONEncoder))

    def print_counts(self, counts: dict[str, Any], names: tuple[str, ...]) -> None:
        self.stdout.write(", ".join(f"{counts[name]:,} {name}" for name in names))
        for error in counts["errors"][:ERRORS_SHOWN]:
            where = f"Row {error['row']}" + (f", {error['field']}" if error["field"] else "")
            self.stdout.write(f"  {where}: {error['message']}")
        if (more := len(counts["errors"]) - ERRORS_SHOWN) > 0:
            self.stdout.write(f"  and {more:,} more, which --json lists.")


def add_json_argument(parser: CommandParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_date_order_argument(parser: CommandParser) -> None:
    parser.add_argument(
        "--date-order", choices=DATE_ORDERS, default="", help="for dates such as 03/04/2026"
    )


def fail_if_rejected(counts: dict[str, Any]) -> None:
    if counts["rejected"]:
        raise CommandError(
            f"{counts['rejected']:,} of {counts['received']:,} rows were rejected. "
            "Any others are stored."
        )
