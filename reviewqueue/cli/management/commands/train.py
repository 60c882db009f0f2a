from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand, add_json_argument
from reviewqueue.cli.progress import show_progress
from reviewqueue.cli.report import report_text
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.training import train_version
from reviewqueue.worker.inline import finish_present_jobs


class Command(ProductCommand):
    help = "Train a model on the stored labels, and print its report."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--activate", action="store_true", help="score with it from now on")
        add_json_argument(parser)

    def run(self, **options: Any) -> None:
        policy = None
        with show_progress() as progress:
            version = train_version(actor=COMMAND_LINE, progress=progress)
            if options["activate"]:
                policy = activate(version, actor=COMMAND_LINE)
                finish_present_jobs(progress)
        if options["json"]:
            active = policy and {"id": policy.number, "threshold": policy.threshold}
            identity = {"model_version": version.name, "active": bool(policy), "policy": active}
            self.print_json(identity | version.report)
        else:
            self.stdout.write(report_text(version, policy))
