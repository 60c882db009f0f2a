"""The server's child processes, as the front starts them and as they set themselves up."""

import asyncio
import gc
import logging
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import NoReturn

from django.urls import reverse
from threadpoolctl import threadpool_limits

from reviewqueue.server.messages import django_handler
from reviewqueue.worker.forking import Child

logger = logging.getLogger(__name__)

# The child's side of their channel, and the front's.
Work = Callable[[socket.socket], None]
Use = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


async def keep_running(part: str, count: int, work: Work, use: Use) -> None:
    """Start so many processes, and another whenever `use` finds that one has ended."""
    async with asyncio.TaskGroup() as tasks:
        for _ in range(count):
            tasks.create_task(_keep_one_running(part, work, use))


async def _keep_one_running(part: str, work: Work, use: Use) -> NoReturn:
    while True:
        try:
            await _run_one(part, work, use)
            logger.warning("A %s process ended. Starting another.", part)
        except Exception:
            logger.exception("A %s process could not be run. Trying again.", part)
            await asyncio.sleep(1)
        await asyncio.sleep(0.2)


async def _run_one(part: str, work: Work, use: Use) -> None:
    child = await asyncio.to_thread(Child, part, work)
    try:
        output, input = await asyncio.open_connection(sock=child.channel)
        with closing(input), suppress(asyncio.IncompleteReadError, ConnectionError):
            await use(output, input)
    finally:
        child.kill()


def prepare_to_serve() -> None:
    # Imports the views now, or the first visitor would wait for that.
    django_handler()
    reverse("queue")
    # On busy cores, BLAS's threads make an estimate several times slower.
    threadpool_limits(1, "blas")
    # What start-up made is here for good, and scanning it would stall a request now and then.
    gc.freeze()
    # A thread gives up Python's lock at every query, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.0005)
