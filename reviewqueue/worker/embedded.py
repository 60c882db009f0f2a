"""Keeping the embedded worker alive beside the web server."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait

from reviewqueue.jobs.dispatch import resend_all_jobs
from reviewqueue.worker.children import BACKGROUND, exit_with_parent, lower_priority
from reviewqueue.worker.forking import Child
from reviewqueue.worker.process import run_worker

logger = logging.getLogger(__name__)


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Run the worker in a child process, and start it again whenever it dies."""
    stopping = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=[stopping])
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def run_embedded(channel: socket.socket) -> None:
    """The child's side."""
    lower_priority(BACKGROUND)
    exit_with_parent(channel.recv)
    resend_all_jobs()
    run_worker("embedded")


def _supervise(stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            child = Child("worker", run_embedded)
        except Exception:
            logger.exception("The embedded worker could not be run. Trying again.")
            stopping.wait(1)
            continue
        # It sends nothing, so its channel has something to read only when it has ended.
        while not (stopping.is_set() or wait([child.channel], timeout=0.2)):
            pass
        child.channel.close()
        if not stopping.wait(1):
            logger.warning("The embedded worker ended (%s). Starting another.", child.exit_code)
