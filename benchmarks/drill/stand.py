"""An installation at either size, with its own services and disk, whose parts can be broken."""

import secrets
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psutil
import psycopg

from benchmarks.installation import Installation
from benchmarks.services import PostgreSQL, Redis, free_port
from benchmarks.stripe_stand_in import KEY, SECRET
from reviewqueue.config.data_folder import DATABASE_FILE

DISK_SIZE = "4g"
WEBHOOK_LEASE = timedelta(seconds=30)


class Stand:
    def __init__(self, stack: ExitStack, *, workers: int, stripe_url: str) -> None:
        """With no `workers` it is the small size: SQLite and the embedded worker."""
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o711)
        (disk := folder / "disk").mkdir()
        self.disk = stack.enter_context(_own_disk(disk))
        self.log = stack.enter_context((folder / "log").open("a+"))
        settings = {"DATA_DIR": str(disk / "data"), "WEBHOOK_NETWORKS": "127.0.0.1/32"}
        settings |= {
            "STRIPE_API_URL": stripe_url,
            "STRIPE_API_KEY": KEY,
            "STRIPE_WEBHOOK_SECRET": SECRET,
        }
        if workers:
            self.database = stack.enter_context(PostgreSQL(disk))
            self.broker = stack.enter_context(Redis(folder))
            settings |= {
                "DATA_DIR": str(folder / "data"),
                "DATABASE_URL": self.database.url,
                "BROKER_URL": self.broker.url,
                "SECRET_KEY": secrets.token_hex(32),
                "CARD_KEY": secrets.token_hex(32),
            }
        self.product, self.address = Installation(folder, **settings), f"127.0.0.1:{free_port()}"
        self.commands = {"web": ["serve", "--bind", self.address]} | {
            f"worker {number}": ["worker"] for number in range(workers)
        }
        self.is_large = bool(workers)
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._descendants: dict[psutil.Process, set[psutil.Process]] = {}
        stack.callback(self._stop)

    def supervise(self) -> None:
        """Start whatever is not running, as systemd or Compose would."""
        if self.is_large:
            for service in (self.database, self.broker):
                if service.process.poll() is not None:
                    service.start()
        for name, command in self.commands.items():
            if name not in self.processes or self.processes[name].poll() is not None:
                # Removed first, so that they stay in the order in which they were started.
                self.processes.pop(name, None)
                self.processes[name] = self.product.start(
                    *command, stdout=self.log, stderr=self.log
                )

    def query(self, sql: str) -> list[Any]:
        """Straight from the tables, so that the audit does not rest on the product's word."""
        with closing(self._connect()) as database:
            return list(database.execute(sql).fetchall())

    def end_webhook_lease(self, taken_before: datetime) -> None:
        """A killed worker keeps it past several more faults, which would then meet no delivery."""
        now, latest = (
            f"'{each:%Y-%m-%d %H:%M:%S.%f}{'+00' * self.is_large}'"
            for each in (datetime.now(UTC), taken_before + WEBHOOK_LEASE)
        )
        with closing(self._connect()) as database:
            database.execute(
                f"UPDATE events_endpoint SET next_turn = {now}"
                f" WHERE next_turn BETWEEN {now} AND {latest}"
            )
            database.commit()

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes[name].wait()

    def descendants(self) -> list[psutil.Process]:
        """The living ones of `serve`, and those that a killed fork server has left to it."""
        serve, living = psutil.Process(self.processes["web"].pid), []
        seen = self._descendants.setdefault(serve, set())
        seen.update(serve.children(recursive=True))
        for each in seen:
            with suppress(psutil.NoSuchProcess):
                if each.is_running() and each.status() != psutil.STATUS_ZOMBIE:
                    living.append(each)
        return living

    @contextmanager
    def full_disk(self) -> Iterator[None]:
        assert self.disk
        # It cannot shrink below what is in use, and that may grow while it is being measured.
        while _mount("-o", f"remount,size={psutil.disk_usage(str(self.disk)).used}", self.disk):
            pass
        try:
            yield
        finally:
            _mount("-o", f"remount,size={DISK_SIZE}", self.disk)

    def _connect(self) -> Any:
        if self.is_large:
            return psycopg.connect(self.database.url)
        return sqlite3.connect(self.product.data / DATABASE_FILE, timeout=60)

    def _stop(self) -> None:
        for name in self.processes:
            self.kill(name)


@contextmanager
def _own_disk(folder: Path) -> Iterator[Path | None]:
    """A file system in memory, so that filling it harms nothing else. None without root."""
    if _mount("-t", "tmpfs", "-o", f"size={DISK_SIZE},mode=711", "drill", folder):
        yield None
        return
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _mount(*arguments: str | Path) -> int:
    return subprocess.run(["mount", *arguments], capture_output=True).returncode
