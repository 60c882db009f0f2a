"""Keeping the embedded worker alive beside the web server."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from reviewqueue.worker.children import start_child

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


def _supervise(stopping: threading.Event) -> None:
    while not stopping.is_set():
        with start_child("worker", "--embedded") as child:
            while child.poll() is None and not stopping.wait(0.2):
                pass
        if not stopping.wait(1):
            logger.warning("The embedded worker ended (%s). Starting another.", child.returncode)
