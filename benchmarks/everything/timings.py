"""CPU time, which other work on the machine changes less than the clock's."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil
import psycopg

from benchmarks.processes import family


class Timing(NamedTuple):
    """In milliseconds."""

    first: float
    again: float


@dataclass
class Walk:
    timings: dict[str, Timing] = field(default_factory=dict)
    # By name, why.
    missed: dict[str, str] = field(default_factory=dict)


class Clock:
    """With a `url`, it counts that whole PostgreSQL server too, which must be on this machine."""

    def __init__(self, url: str) -> None:
        self._database = None
        if url:
            with psycopg.connect(url) as connection:
                self._database = psutil.Process(connection.info.backend_pid).parent()

    def milliseconds(self, processes: Iterable[psutil.Process]) -> float:
        """Of these, and of their children that have ended."""
        seconds = 0.0
        for each in (*processes, *(family(self._database) if self._database else ())):
            with suppress(psutil.NoSuchProcess):
                seconds += sum(each.cpu_times()[:4])
        return 1000 * seconds
