from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.progress import show_progress
from reviewqueue.errors import Refusal
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.pipeline.batch_transfer import payments_that_stay
from reviewqueue.pipeline.withdrawal import corrections_of, versions_trained_on, withdraw_batch
from reviewqueue.reports.batches import batch_state
from reviewqueue.transactions.models import Batch
from reviewqueue.worker.inline import finish_present_work


class Command(ProductCommand):
    help = "Remove a batch's payments, with their scores, alerts and verdicts. There is no undo."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("batch", type=int)

    def run(self, **options: Any) -> None:
        if (batch := Batch.objects.filter(pk=options["batch"]).first()) is None:
            raise Refusal(f"There is no batch {options['batch']}.")
        trained = [each.name for each in versions_trained_on(batch) if each.name]
        if batch_state(batch).status == "withdrawn":
            self.stdout.write(f"Batch {batch.pk} was withdrawn already.")
            return
        staying, corrections = payments_that_stay(batch), list(corrections_of(batch))
        withdraw_batch(batch, actor=COMMAND_LINE)
        with show_progress() as progress:
            finish_present_work(progress, "Withdrawing")
        batch.refresh_from_db()
        if failure := batch_state(batch).failure:
            raise Refusal(f"Withdrawing stopped part-way: {failure}")
        removed = batch.accepted - staying.total()
        self.stdout.write(f"Batch {batch.pk} is withdrawn. Payments removed: {removed:,}.")
        for other, count in staying.items():
            kind = "history" if other.is_history else "live"
            self.stdout.write(f"Kept as {kind}, since batch {other.pk} sent them too: {count:,}.")
        for other in corrections:
            self.stdout.write(f"Batch {other.pk} held its corrected rows, and is withdrawn too.")
        if batch.duplicates:
            self.stdout.write("Payments that earlier batches had stored are left in those.")
        if trained:
            self.stdout.write(f"Trained on them, and to be replaced: {', '.join(trained)}.")
