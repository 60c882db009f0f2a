from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand, add_json_argument, fail_if_rejected
from reviewqueue.cli.progress import show_progress
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.pipeline.outcomes import record_outcomes
from reviewqueue.transactions.reading.files import read_file
from reviewqueue.transactions.reading.layouts import LABEL_FIELDS


class Command(ProductCommand):
    help = "Store a file of late outcomes, with the columns id, label, source and labelled_at."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        add_json_argument(parser)

    def run(self, **options: Any) -> None:
        with show_progress() as progress:
            table = read_file(options["file"], json_key="labels", known_names=LABEL_FIELDS)
            counts = asdict(record_outcomes(table, actor=COMMAND_LINE, progress=progress))
        if options["json"]:
            self.print_json(counts)
        else:
            self.print_counts(
                counts, ("received", "accepted", "duplicates", "rejected", "unmatched")
            )
        fail_if_rejected(counts)
