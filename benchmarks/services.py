"""A PostgreSQL and a Redis of a run's own, on loopback, which it may stop and start."""

import os
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psycopg
import redis

PATIENCE_SECONDS = 300


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(
    condition: Callable[[], object],
    what: str,
    pause: float = 0.1,
    patience: float = PATIENCE_SECONDS,
) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(pause)


def postgresql_programs() -> Path | None:
    # Debian keeps them off the PATH.
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


class Service(ABC):
    process: subprocess.Popen[bytes]
    url: str
    _command: list[str]
    _options: dict[str, Any]
    _stop_signal = signal.SIGKILL

    @abstractmethod
    def is_ready(self) -> bool: ...

    def start(self) -> None:
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(self._command, stdout=quiet, stderr=quiet, **self._options)
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), self._command[0])
        if self.process.returncode is not None:
            raise RuntimeError(f"{self._command[0]} did not start.")

    def crash(self) -> None:
        self.process.send_signal(self._stop_signal)
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()


class Redis(Service):
    def __init__(self, folder: Path) -> None:
        port = str(free_port())
        self.url = f"redis://127.0.0.1:{port}/0"
        self._command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        self._options = {"cwd": folder}

    def is_ready(self) -> bool:
        with suppress(redis.RedisError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False

    def flush(self) -> None:
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class PostgreSQL(Service):
    """With its default settings, so every commit is flushed to the disk."""

    # No checkpoint is written, so the next start recovers from the log, as after a power cut.
    _stop_signal = signal.SIGQUIT

    def __init__(self, folder: Path) -> None:
        if not (programs := postgresql_programs()):
            raise SystemExit("This needs PostgreSQL's server programs, such as initdb.")
        cluster, port = folder / "postgresql", str(free_port())
        cluster.mkdir()
        self._options = {"cwd": "/"}
        if os.geteuid() == 0:
            # It refuses to run as root.
            folder.chmod(0o711)
            shutil.chown(cluster, "postgres")
            self._options["user"] = "postgres"
        initdb = [
            str(programs / "initdb"),
            "-D",
            str(cluster),
            "-U",
            "postgres",
            "-A",
            "trust",
            "-E",
            "UTF8",
        ]
        subprocess.run([*initdb, "-N"], check=True, stdout=subprocess.DEVNULL, **self._options)
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"
        self._command = [str(programs / "postgres"), "-D", str(cluster), "-p", port, "-k", ""]

    def is_ready(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False
