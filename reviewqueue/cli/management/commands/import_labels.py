from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import (
    ERRORS_SHOWN,
    ProductCommand,
    add_date_order_argument,
    add_json_argument,
    fail_if_rejected,
)
from reviewqueue.cli.progress import show_progress
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.ingest.fields.values import OUTCOME_SOURCES
from reviewqueue.ingest.formats.files import file_source
from reviewqueue.pipeline.outcomes import read_outcomes, record_outcomes


class Command(ProductCommand):
    help = (
        "Store a file of late outcomes: id, label or reason (or retract), source and labelled_at."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--source", choices=list(OUTCOME_SOURCES), default="", help="for rows that name none"
        )
        add_date_order_argument(parser)
        add_json_argument(parser)

    def run(self, **options: Any) -> None:
        with show_progress() as progress:
            table = read_outcomes(file_source(options["file"]))
            reading = {name: options[name] for name in ("source", "date_order")}
            counts = asdict(
                record_outcomes(table, actor=COMMAND_LINE, progress=progress, **reading)
            )
        if options["json"]:
            self.print_json(counts)
        else:
            self.print_counts(
                counts, ("received", "accepted", "duplicates", "rejected", "unmatched")
            )
            if counts["received"] and "labelled_at" not in counts["columns"]:
                self.stdout.write("No column was read as labelled_at, so these count from now.")
            if counts["disputes"]:
                self.stdout.write(f"Not about fraud, and so no label: {counts['disputes']:,}")
            if counts["retractions"]:
                self.stdout.write(f"Retractions: {counts['retractions']:,}")
            if ids := counts["unmatched_ids"]:
                more = ", and more on the Outcomes page" * (len(ids) > ERRORS_SHOWN)
                self.stdout.write(f"No payment yet: {', '.join(ids[:ERRORS_SHOWN])}{more}")
                self.stdout.write(
                    "If these ids are wrong, import the file again with the right ones, then "
                    "press “Retract all unmatched” on the Outcomes page."
                )
        fail_if_rejected(counts)
