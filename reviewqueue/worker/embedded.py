"""Keeping the embedded worker alive beside the web server."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import reviewqueue

logger = logging.getLogger(__name__)

# The child must find this same package, installed or not, and nothing in the working folder.
_PACKAGE_PARENT = str(Path(reviewqueue.__file__).parent.parent)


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
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "reviewqueue", "worker", "--embedded"],
            stdin=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": _PACKAGE_PARENT},
            # Out of Ctrl-C's reach: it ends when its standard input closes.
            start_new_session=True,
        ) as child:
            while child.poll() is None and not stopping.wait(0.2):
                pass
        if not stopping.wait(1):
            logger.warning("The embedded worker ended (%s). Starting another.", child.returncode)
