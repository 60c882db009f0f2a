"""Letting checkout write ahead of everyone else.

On SQLite the writers share a machine, so checkout signals to them by one file's modification time:
it is in the future while checkout is at work, and is otherwise when it last was.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from django.db import connection

# Others give way for no longer, so that they get their turn at any load, or if checkout has died.
LONGEST_PRIORITY_SECONDS = 0.25
# For so long after a payment, bulk work expects another and slows down for it.
IN_USE_SECONDS = 5

is_checkout = ContextVar("is_checkout", default=False)


@contextmanager
def ahead_of_other_writers() -> Iterator[None]:
    token = is_checkout.set(True)
    claim_priority()
    try:
        yield
    finally:
        _signal(time.time())
        is_checkout.reset(token)


def claim_priority() -> None:
    """Again whenever checkout must wait, since another of its processes may have just ended."""
    _signal(time.time() + LONGEST_PRIORITY_SECONDS)


def seconds_since_checkout() -> float:
    """Below zero while it is at work. For SQLite only."""
    try:
        return time.time() - _file().stat().st_mtime
    except OSError:
        return float("inf")


def _signal(moment: float) -> None:
    if connection.vendor == "sqlite":
        # Without it, checkout only waits longer.
        with suppress(OSError):
            if not (file := _file()).exists():
                file.touch()
            os.utime(file, (moment, moment))


def _file() -> Path:
    return Path(f"{connection.settings_dict['NAME']}-checkout")
