import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.progress import show_progress
from reviewqueue.progress import silent
from reviewqueue.reports.exports import EXPORTS, write_csv


class Command(ProductCommand):
    help = "Write scores, alerts or labels as CSV, in the order they were stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=list(EXPORTS))
        parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")

    def run(self, **options: Any) -> None:
        if path := options["output"]:
            with path.open("w", encoding="utf-8", newline="") as file, show_progress() as progress:
                write_csv(options["kind"], file, progress)
        else:
            # A bar would be drawn among the rows.
            with nullcontext(silent) if sys.stdout.isatty() else show_progress() as progress:
                write_csv(options["kind"], sys.stdout, progress)
