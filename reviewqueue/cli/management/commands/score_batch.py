from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.progress import show_progress
from reviewqueue.errors import Refusal
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.pipeline.input_faults import score_all_anyway, score_anyway
from reviewqueue.reports.batches import batch_state, scoring_counts
from reviewqueue.transactions.models import Batch
from reviewqueue.worker.inline import finish_present_work


class Command(ProductCommand):
    help = "Score a batch that waits because it lacks the model's inputs. Fraud may pass."

    def add_arguments(self, parser: CommandParser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("batch", type=int, nargs="?")
        which.add_argument("--all", action="store_true", help="every batch that waits for inputs")

    def run(self, **options: Any) -> None:
        if options["all"]:
            batches = score_all_anyway(actor=COMMAND_LINE)
        elif batches := list(Batch.objects.filter(pk=options["batch"])):
            score_anyway(batches[0], actor=COMMAND_LINE)
        else:
            raise Refusal(f"There is no batch {options['batch']}.")
        with show_progress() as progress:
            finish_present_work(progress)
        if not batches:
            self.stdout.write("No batch is waiting because of missing inputs.")
        for batch in batches:
            state, counts = batch_state(batch), scoring_counts(batch)
            if state.failure:
                raise Refusal(f"Scoring batch {batch.pk} failed: {state.failure}")
            waiting = f" for {state.waiting_for}" if state.waiting_for else ""
            self.stdout.write(
                f"Batch {batch.pk}: {state.status}{waiting}, "
                f"{counts['scored']:,} scored, {counts['alerts']:,} alerts"
            )
