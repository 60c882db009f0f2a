"""A server's processes, and the memory that they hold."""

from collections.abc import Iterable

import psutil


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def named(process: psutil.Process, *names: str) -> list[psutil.Process]:
    """Those of its family that `ps` shows with one of these words."""
    return [each for each in family(process) if set(names) & {*" ".join(each.cmdline()).split()}]


def answering(process: psutil.Process) -> list[psutil.Process]:
    """Those of its family that answer requests."""
    return named(process, "serve", "checkout", "back-office")


def held_bytes(processes: Iterable[psutil.Process]) -> int:
    """On Linux a page that several share counts once. Elsewhere it counts for each."""
    sizes = (each.memory_full_info() for each in processes)
    return sum(getattr(each, "pss", each.rss) for each in sizes)
