from contextlib import nullcontext
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.urls import reverse

from reviewqueue.accounts.users import has_admin, setup_token
from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.server import Server, add_bind_argument
from reviewqueue.worker.embedded import embedded_worker


class Command(ProductCommand):
    help = "Run the web server, and the embedded worker if no broker is set."

    def add_arguments(self, parser: CommandParser) -> None:
        add_bind_argument(parser)

    def run(self, **options: Any) -> None:
        server = Server(*options["bind"])
        with nullcontext() if settings.BROKER_URL else embedded_worker():
            self.stdout.write(f"Serving at {server.url} with the data folder {settings.DATA_DIR}")
            if not has_admin():
                link = server.url + reverse("first_admin", args=[setup_token()])
                self.stdout.write(f"Create the first admin at {link}")
            self.stdout.flush()
            server.run()
