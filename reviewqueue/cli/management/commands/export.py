import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from django.core.management.base import CommandParser

from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.progress import show_progress
from reviewqueue.errors import Refusal
from reviewqueue.progress import silent
from reviewqueue.reports.exports import EXPORTS, MEDIA_TYPES, export


class Command(ProductCommand):
    help = "Write scores, alerts, labels or the audit log, in the order they were stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=list(EXPORTS))
        parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
        parser.add_argument(
            "--format", choices=list(MEDIA_TYPES), help="default: csv, unless FILE ends in .parquet"
        )

    def run(self, **options: Any) -> None:
        path: Path | None = options["output"]
        format = options["format"] or (
            "parquet" if path and path.suffix.lower() == ".parquet" else "csv"
        )
        on_screen = path is None and sys.stdout.isatty()
        if on_screen and format == "parquet":
            raise Refusal("Parquet is not text. Name a file with --output.")
        with (
            _whole_or_not_at_all(path) if path else nullcontext(sys.stdout.buffer) as file,
            # A bar would be drawn among the rows.
            nullcontext(silent) if on_screen else show_progress() as progress,
        ):
            for number, piece in enumerate(export(options["kind"], format)):
                file.write(piece)
                progress("Exporting", number, None)
            file.flush()


@contextmanager
def _whole_or_not_at_all(path: Path) -> Iterator[IO[bytes]]:
    """A failure leaves what was there. A pipe or a device can only be written as it goes."""
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    # So that an error names the folder, and not the scratch one inside it.
    path.parent.stat()
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path.parent) as scratch:
        with (draft := Path(scratch, path.name)).open("wb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
