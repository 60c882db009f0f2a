from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.demo_folder import OPENML, READY_MARK, add_source_argument
from reviewqueue.cli.progress import show_progress
from reviewqueue.cli.server import Server, add_bind_argument
from reviewqueue.demo.from_file import fill_from_table
from reviewqueue.demo.openml import CARD_DATA, fetch_table
from reviewqueue.demo.simulated import STORY, fill_with_simulation
from reviewqueue.demo.visitors import DEMO, admit_visitors
from reviewqueue.ingest.formats.files import file_source, read_table
from reviewqueue.ingest.layouts.payments import header_names
from reviewqueue.transactions.rates import set_reporting_currency
from reviewqueue.worker.embedded import embedded_worker
from reviewqueue.worker.inline import finish_present_work

WELCOME = """
The demo is ready at {url}

  Username:  admin, analyst or viewer
  Password:  {password}
  API key:   {api_key}

The password and key are new on each start.
Ctrl-C stops it. Its data is kept in {folder}"""


class Command(ProductCommand):
    help = "Serve a separate data folder, filled and ready to sign in."

    def add_arguments(self, parser: CommandParser) -> None:
        add_bind_argument(parser)
        add_source_argument(parser)

    def run(self, **options: Any) -> None:
        server = Server(*options["bind"])
        source, ready = options["source"], settings.DATA_DIR / READY_MARK
        if source is None:
            # Before the worker starts, since its schedule would go by the real clock.
            if not ready.exists():
                with show_progress() as progress:
                    fill_with_simulation(progress)
                ready.touch()
            self.stdout.write(STORY)
        with embedded_worker():
            if not ready.exists():
                if notice := _fill(source):
                    self.stdout.write(notice)
                ready.touch()
            credentials = vars(admit_visitors())
            self.stdout.write(
                WELCOME.format(url=server.url, folder=settings.DATA_DIR, **credentials)
            )
            self.stdout.flush()
            server.run()


def _fill(source: Path) -> str | None:
    with show_progress() as progress:

        def await_scores() -> None:
            finish_present_work(progress, help_out=False)

        if source == OPENML:
            set_reporting_currency("EUR", actor=DEMO)
            table = fetch_table(CARD_DATA, settings.DATA_DIR.parent, progress)
            return fill_from_table(table, "OpenML 1597", progress, await_scores)
        progress("Reading", 0, None)
        table = read_table(file_source(source), json_key="transactions", known_names=header_names())
        return fill_from_table(table, source.name, progress, await_scores)
