from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from reviewqueue.cli.base import ProductCommand, add_json_argument, fail_if_rejected
from reviewqueue.cli.progress import show_progress
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.pipeline.ingest import ingest
from reviewqueue.reports.batches import describe_batch
from reviewqueue.transactions.reading.files import read_file
from reviewqueue.transactions.reading.layouts import header_names
from reviewqueue.worker.inline import finish_present_jobs


class Command(ProductCommand):
    help = "Store a file of payments (.csv, .csv.gz or .json) and, if it is live, score it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--history", action="store_true", help="for training; raises no alerts")
        parser.add_argument(
            "--map",
            action="extend",
            nargs="+",
            type=_pair,
            default=[],
            metavar="FIELD=COLUMN",
            help="read a field from a column of another name",
        )
        add_json_argument(parser)

    def run(self, **options: Any) -> None:
        path, mapping = options["file"], dict(options["map"])
        with show_progress() as progress:
            progress("Reading", 0, None)
            batch = ingest(
                read_file(path, json_key="transactions", known_names=header_names(mapping)),
                name=path.name,
                is_history=options["history"],
                actor=COMMAND_LINE,
                mapping=mapping,
                progress=progress,
            )
            # Not only this batch's: it may have released others, or be resuming one cut short.
            finish_present_jobs(progress)

        reply = describe_batch(batch)
        if options["json"]:
            self.print_json(reply)
        else:
            waiting = f" for {reply['waiting_for']}" if reply["waiting_for"] else ""
            self.stdout.write(f"Batch {batch.pk}: {reply['status']}{waiting}")
            self.print_counts(
                reply, ("received", "accepted", "duplicates", "rejected", "scored", "alerts")
            )
            if reply["spot_checks"]:
                self.stdout.write(f"{reply['spot_checks']:,} more were drawn as spot checks.")
        if missing := ", ".join(reply["missing_inputs"]):
            self.stderr.write(f"Warning: scored without inputs that the model needs: {missing}.")
        if reply["failure"]:
            raise CommandError(f"The rows are stored, but scoring failed: {reply['failure']}")
        fail_if_rejected(reply)


def _pair(text: str) -> tuple[str, str]:
    field, _, column = text.partition("=")
    if not field or not column:
        raise ArgumentTypeError(f"expected FIELD=COLUMN, such as amount=total, not {text!r}")
    return field.strip().lower(), column
