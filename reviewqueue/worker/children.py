"""Child processes, which yield to their parent and never outlive it."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import reviewqueue

# A child must find this same package, installed or not, and nothing in the working folder.
CHILD_ENVIRONMENT = {
    "PYTHONPATH": str(Path(reviewqueue.__file__).parent.parent),
    "PYTHONSAFEPATH": "1",
}
# Steps below checkout's priority.
BACK_OFFICE, BACKGROUND = 6, 10


def start_child(*arguments: str) -> subprocess.Popen[bytes]:
    """Run a command that calls `exit_with_parent`. Leaving its `with` block ends it."""
    return subprocess.Popen(
        [sys.executable, "-m", "reviewqueue", *arguments],
        stdin=subprocess.PIPE,
        env=os.environ | CHILD_ENVIRONMENT,
        # Out of Ctrl-C's reach: it ends when its standard input closes. In a session of its own,
        # Linux would give it an equal share of the cores whatever its priority.
        process_group=0,
    )


def exit_with_parent(read: Callable[[int], bytes] = lambda size: os.read(0, size)) -> None:
    """The parent holds the other end of what `read` reads, which closes however the parent ends."""

    def watch() -> None:
        with suppress(ConnectionError):
            read(1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def lower_priority(steps: int) -> None:
    if sys.platform != "win32":
        os.nice(steps)
