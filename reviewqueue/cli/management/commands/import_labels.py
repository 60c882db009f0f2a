from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ERRORS_SHOWN, ProductCommand, add_json_argument, fail_if_rejected
from reviewqueue.cli.progress import show_progress
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.pipeline.outcomes import record_outcomes
from reviewqueue.transactions.reading.files import read_file
from reviewqueue.transactions.reading.layouts import label_header_names
from reviewqueue.transactions.reading.values import OUTCOME_SOURCES


class Command(ProductCommand):
    help = "Store a file of late outcomes: id, label or reason, source and labelled_at."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--source",
            choices=list(OUTCOME_SOURCES),
            default="import",
            help="for rows that name none; default: %(default)s",
        )
        add_json_argument(parser)

    def run(self, **options: Any) -> None:
        with show_progress() as progress:
            table = read_file(options["file"], json_key="labels", known_names=label_header_names())
            counts = asdict(
                record_outcomes(
                    table, actor=COMMAND_LINE, source=options["source"], progress=progress
                )
            )
        if options["json"]:
            self.print_json(counts)
        else:
            self.print_counts(
                counts, ("received", "accepted", "duplicates", "rejected", "unmatched")
            )
            if counts["disputes"]:
                self.stdout.write(f"{counts['disputes']:,} are not about fraud, and label nothing.")
            if ids := counts["unmatched_ids"]:
                more = ", and more on the Outcomes page" * (len(ids) > ERRORS_SHOWN)
                self.stdout.write(f"No payment yet: {', '.join(ids[:ERRORS_SHOWN])}{more}")
        fail_if_rejected(counts)
