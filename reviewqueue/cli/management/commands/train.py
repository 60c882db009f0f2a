from argparse import SUPPRESS
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand, add_json_argument
from reviewqueue.cli.check_override import add_insist_argument, with_way_to_insist
from reviewqueue.cli.progress import show_progress
from reviewqueue.cli.report import report_text
from reviewqueue.errors import Refusal
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.pipeline.activation import activate, checks_for
from reviewqueue.pipeline.runs import train_for_run
from reviewqueue.pipeline.training import train_version
from reviewqueue.policy.checks import ChecksFailed
from reviewqueue.registry.versions import report_of
from reviewqueue.worker.children import exit_with_parent, lower_priority
from reviewqueue.worker.inline import finish_present_work
from scoring.models.candidates import EVERY_CANDIDATE, SHORTLIST


class Command(ProductCommand):
    help = "Train a model on what is stored, and print its report. Ctrl-C cancels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--compare", action="store_true", help="rank every candidate first")
        parser.add_argument("--activate", action="store_true", help="score with it from now on")
        add_insist_argument(parser)
        add_json_argument(parser)
        parser.add_argument("--run", type=int, help=SUPPRESS)

    def run(self, **options: Any) -> None:
        if options["run"]:
            # A worker's child. Scoring and pages come first.
            exit_with_parent()
            lower_priority(10)
            train_for_run(options["run"])
            return
        if options["insist"] and not options["activate"]:
            raise Refusal("--insist goes with --activate.")
        policy, candidates = None, EVERY_CANDIDATE if options["compare"] else SHORTLIST
        with show_progress() as progress:
            version = train_version(actor=COMMAND_LINE, candidates=candidates, progress=progress)
            refusal, failed = None, checks_for(version)
            if options["activate"]:
                try:
                    policy = activate(version, actor=COMMAND_LINE, insist=options["insist"])
                    finish_present_work(progress)
                except ChecksFailed as error:
                    refusal, failed = with_way_to_insist(error, version), error.failed
        if options["json"]:
            active = policy and {
                "id": policy.number,
                "rule": policy.rule,
                "threshold": policy.threshold,
            }
            identity = {"model_version": version.name, "active": bool(policy), "policy": active}
            checks = {"failed_checks": [asdict(each) for each in failed]}
            self.print_json(identity | checks | report_of(version))
        else:
            self.stdout.write(report_text(str(version.name), report_of(version), policy, failed))
        if refusal:
            raise refusal
