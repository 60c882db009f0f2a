"""The figures, each beside its target."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

import psutil
import urllib3

from benchmarks.checkout.disturbances import Office, Work
from benchmarks.checkout.load import Load, Waits
from benchmarks.checkout.shop import RULES
from benchmarks.installation import SIGN_IN, Installation
from benchmarks.results import Result
from benchmarks.services import free_port, wait_until

CLIENTS, ROUNDS, SECONDS, WARM_UP_SECONDS = 16, 2, 8, 12
DISTURBANCES = (
    *("eight_first_dashboard_views", "eight_slowly_read_exports", "seven_backdated_payments"),
    *(
        "erasing_one_customer",
        "idle_connections",
        "eight_large_batches",
        "a_backup",
        "a_retraining",
    ),
)
OVERSIZED = (
    *("a_50_mb_value_of_spaced_digits", "sixty_mb_of_empty_objects"),
    *("ten_200_mb_posts_with_no_key", "a_workbook_of_16_million_rows"),
)
# For `shell`. A user's name can be used only once.
_RENAME = """
import uuid
from reviewqueue.accounts.models import User
User.objects.filter(username="benchmark").update(username=uuid.uuid4().hex)
"""


class Server:
    def __init__(self, installation: Installation) -> None:
        self.installation, self._bind = installation, f"127.0.0.1:{free_port()}"
        self.url = f"http://{self._bind}"
        session, self._key = installation.shell(_RENAME + SIGN_IN).split()
        self.load = Load(self.url, self._key)
        self.office = Office(installation, self.url, session, self._key)

    @contextmanager
    def running(self) -> Iterator[psutil.Process]:
        with self.installation.running("serve", "--bind", self._bind) as process:
            wait_until(self._is_ready, "the server")
            yield psutil.Process(process.pid)

    def add_rules(self) -> None:
        url, key = f"{self.url}/api/v1/rules", {"Authorization": f"Bearer {self._key}"}
        for when in RULES[len(urllib3.request("GET", url, headers=key).json()["results"]) :]:
            rule = {"name": when[:40], "when": when, "action": "review"}
            assert urllib3.request("POST", url, headers=key, json=rule, timeout=600).status == 201

    def _is_ready(self) -> bool:
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"{self.url}/readyz", retries=False).status == 200
        return False


class Checkout:
    def __init__(self, this: Installation, earlier: Installation) -> None:
        self._this, self._earlier = Server(this), Server(earlier)
        with self._this.running():
            self._this.add_rules()

    @cached_property
    def _flat_out(self) -> dict[tuple[Server, int], Waits]:
        """The releases take turns, since a machine's speed drifts."""
        found: dict[tuple[Server, int], Waits] = {}
        for server in [self._earlier, self._this] * ROUNDS:
            with server.running():
                server.load.flat_out(1, WARM_UP_SECONDS)
                for clients in (1, CLIENTS):
                    waits = server.load.flat_out(clients, SECONDS)
                    total = found.setdefault((server, clients), Waits())
                    total.payments += waits.payments
                    total.failed += waits.failed
                    total.seconds += waits.seconds
        return found

    def throughput(self) -> Iterator[Result]:
        ours, theirs = (self._flat_out[each, CLIENTS] for each in (self._this, self._earlier))
        ratio, beside = ours.rate / theirs.rate, f"{ours.rate:.0f} against {theirs.rate:.0f}"
        name = f"Payments a second, {CLIENTS} clients"
        yield Result(name, f"{ratio:.1f}x", "8x", f"{beside}; {ours.failed} failed", ratio >= 8)
        median, slow = ours.percentile(50), ours.percentile(99)
        ratio, beside = slow / median, f"{slow:.0f} ms against {median:.0f}"
        yield Result(
            "Their 99th percentile over the median", f"{ratio:.1f}x", "3x", beside, ratio <= 3
        )
        now, then = (self._flat_out[each, 1].percentile(50) for each in (self._this, self._earlier))
        beside = f"{now:.1f} ms against {then:.1f}"
        yield Result("One client's median", f"{now / then:.2f}x", "0.5x", beside, now <= then / 2)

    def disturbances(self, names: tuple[str, ...] = OVERSIZED + DISTURBANCES) -> Iterator[Result]:
        server, rate = self._this, self._flat_out[self._this, CLIENTS].rate / 10

        def beside(name: str, waits: Waits) -> Result:
            ratio = waits.percentile(99) / usual
            note = (
                f"{waits.percentile(99):.0f} ms, longest {waits.longest:.0f}; "
                f"{len(waits.payments):,} payments, {waits.failed} failed"
            )
            is_met = ratio <= 4 and waits.longest < 1_000 and not waits.failed
            return Result(f"99th percentile beside {name}", f"{ratio:.1f}x", "4x", note, is_met)

        with server.running() as process:
            restarted = server.load.steadily(rate, lambda: None, SECONDS)
            calm = server.load.steadily(rate, lambda: None, 2 * SECONDS)
            usual = calm.percentile(50)
            yield Result(f"Undisturbed median at {rate:.0f} a second", f"{usual:.1f} ms")
            yield beside("nothing", calm)
            yield beside("a restart", restarted)
            for name in names:
                timed = _Timed(getattr(server.office, name)(), process)
                yield beside(
                    words := name.replace("_", " "), server.load.steadily(rate, timed, SECONDS)
                )
                shutil.rmtree(server.installation.folder / "backup", ignore_errors=True)
                if name in OVERSIZED:
                    note, is_met = (
                        f"{timed.peak_gb:.2f} GB",
                        timed.seconds < 2 and timed.peak_gb < 2,
                    )
                    yield Result(f"Refusing {words}", f"{timed.seconds:.1f} s", "2 s", note, is_met)


class _Timed:
    """Work, how long it took, and the most memory that the server's processes held. For Linux."""

    def __init__(self, work: Work, server: psutil.Process) -> None:
        self._work, self.seconds, self.peak_gb = work, 0.0, 0.0
        self._family = [x for x in (server, *server.children()) if "serve" in x.cmdline()]

    def __call__(self) -> None:
        started, done = time.perf_counter(), threading.Event()
        threading.Thread(target=self._watch, args=[done]).start()
        try:
            self._work()
        finally:
            self.seconds = time.perf_counter() - started
            done.set()

    def _watch(self, done: threading.Event) -> None:
        while not done.wait(0.02):
            # They share their libraries' pages, which count once.
            sizes = [each.memory_info() for each in self._family]
            held = sum(x.rss - x.shared for x in sizes) + max(x.shared for x in sizes)
            self.peak_gb = max(self.peak_gb, held / 1e9)
