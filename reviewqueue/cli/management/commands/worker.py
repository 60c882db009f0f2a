import os
from typing import Any

from celery import signals
from django.conf import settings
from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand
from reviewqueue.errors import Refusal
from reviewqueue.worker.process import run_worker


class Command(ProductCommand):
    help = "Run a Celery worker for the broker that is set. Any number may run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--name", default=str(os.getpid()), help="default: the process id")

    def run(self, **options: Any) -> None:
        if not settings.BROKER_URL:
            raise Refusal("REVIEWQUEUE_BROKER_URL is not set. Without it, `serve` does the work.")
        self._say("The worker is starting.")
        signals.worker_ready.connect(lambda **_: self._say("The worker is ready."), weak=False)
        run_worker(options["name"])

    def _say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
