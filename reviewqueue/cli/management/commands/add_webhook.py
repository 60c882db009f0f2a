from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand
from reviewqueue.events.log import COMMAND_LINE
from reviewqueue.webhooks.endpoints import add_endpoint


class Command(ProductCommand):
    help = "Send decisions to an address from now on, and print only the secret that signs them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url")

    def run(self, **options: Any) -> None:
        self.stdout.write(add_endpoint(options["url"], actor=COMMAND_LINE).secret)
