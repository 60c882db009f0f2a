"""Pointing the demo at a data folder of its own. This must happen before settings are read."""

import argparse
import atexit
import hashlib
import os
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from reviewqueue.config.data_folder import data_folder
from reviewqueue.errors import Refusal

# Made last, so a folder without it is an interrupted fill.
READY_MARK = "demo-ready"
OPENML = Path("openml")
_REAL_SETTINGS = ("DATABASE_URL", "BROKER_URL", "SECRET_KEY", "CARD_KEY")


def add_source_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="FILE",
        help="a labelled file, or `openml` to download real card payments",
    )


def enter_demo_folder(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(add_help=False)
    add_source_argument(parser)
    source = parser.parse_known_args(arguments)[0].source
    if source is None:
        name = "simulated"
        notice = "Demo: every payment, customer and earlier verdict is simulated."
    elif source == OPENML:
        name = "openml"
        notice = (
            "Demo on real card payments in euros, from Worldline and the ULB Machine Learning "
            "Group (OpenML 1597). The last 20% is sent as live payments."
        )
    else:
        with source.open("rb") as file:
            name = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        notice = (
            f"Demo on {source.name}: the first 80% is history. The rest is sent as live payments."
        )

    demos = data_folder() / "demo"
    demos.mkdir(parents=True, exist_ok=True)
    folder = demos / name
    lock = FileLock(demos / f"{name}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Refusal("This demo is already running. Stop that one first.") from None
    # This also keeps the lock from being collected, which would release it.
    atexit.register(lock.release)
    if folder.exists() and not (folder / READY_MARK).exists():
        shutil.rmtree(folder)

    for setting in _REAL_SETTINGS:
        os.environ.pop(f"REVIEWQUEUE_{setting}", None)
    os.environ["REVIEWQUEUE_DATA_DIR"] = str(folder)
    os.environ["REVIEWQUEUE_DEMO_NOTICE"] = notice
