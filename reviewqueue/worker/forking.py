"""The processes of `serve`. They share their imports, by forking from one that has done them."""

import logging
import multiprocessing
import os
import socket
import sys
from collections.abc import Callable
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from django.utils.module_loading import import_string
from setproctitle import setproctitle

from reviewqueue.worker.children import CHILD_ENVIRONMENT

logger = logging.getLogger(__name__)

PRELOAD = ["reviewqueue.cli.process_group", "reviewqueue.cli.preload"]
# Windows cannot fork, and macOS's own libraries may crash after one.
_METHOD = "forkserver" if sys.platform == "linux" else "spawn"


class Child:
    """Runs `work`, which gets the other end of `channel` and must end when that is closed."""

    def __init__(self, name: str, work: Callable[[socket.socket], None]) -> None:
        """The first one waits for the imports."""
        os.environ.update(CHILD_ENVIRONMENT)
        multiprocessing.set_forkserver_preload(PRELOAD)
        try:
            os.chdir(Path.cwd())
        except OSError:
            # Each child enters the working folder, which may be gone or another user's.
            os.chdir(Path(sys.executable).anchor)
        self.channel, theirs = socket.socketpair()
        # By name, since it cannot be imported before Django is set up.
        arguments = name, f"{work.__module__}.{work.__name__}", theirs
        with theirs:
            try:
                self._process = _start(_METHOD, arguments)
            except OSError as error:
                # The fork server's socket is in the temporary folder, which others may clear.
                logger.warning("The %s process cannot be forked, so starts afresh: %s", name, error)
                self._process = _start("spawn", arguments)

    @property
    def exit_code(self) -> int | None:
        """Minus the signal's number, if one ended it."""
        return self._process.exitcode

    def kill(self) -> None:
        if self._process.is_alive():
            self._process.kill()


def _start(method: str, arguments: tuple[Any, ...]) -> BaseProcess:
    context: Any = multiprocessing.get_context(method)
    process: BaseProcess = context.Process(target=_run, args=arguments, daemon=True)
    process.start()
    return process


def _run(name: str, work: str, channel: socket.socket) -> None:
    try:
        for module in PRELOAD:
            import_module(module)
        setproctitle(f"reviewqueue {name}")
        import_string(work)(channel)
    except Exception:
        # `multiprocessing` would print it whole.
        logger.exception("The %s process failed.", name)
        os._exit(1)
    finally:
        os._exit(0)
