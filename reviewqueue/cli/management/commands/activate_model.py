from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.check_override import add_insist_argument, with_way_to_insist
from reviewqueue.cli.progress import show_progress
from reviewqueue.errors import Refusal
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.pipeline.activation import activate
from reviewqueue.policy.checks import ChecksFailed
from reviewqueue.policy.wording import policy_text
from reviewqueue.registry.models import ModelVersion
from reviewqueue.worker.inline import finish_present_work


class Command(ProductCommand):
    help = "Make a model version the active one, and score the payments that waited for it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="such as v2, or external for your own scores")
        add_insist_argument(parser)

    def run(self, **options: Any) -> None:
        if (version := ModelVersion.objects.filter(name=options["name"]).first()) is None:
            raise Refusal(f"There is no model {options['name']}.")
        try:
            policy = activate(version, actor=COMMAND_LINE, insist=options["insist"])
        except ChecksFailed as refusal:
            raise with_way_to_insist(refusal, version) from None
        with show_progress() as progress:
            finish_present_work(progress)
        self.stdout.write(f"{version.name} is active, and flags {policy_text(policy)}.")
