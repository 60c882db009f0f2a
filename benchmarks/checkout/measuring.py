"""The figures, each beside its target."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cached_property

import psutil
import urllib3

from benchmarks.checkout.disturbances import Office, Work
from benchmarks.checkout.load import Load, Waits
from benchmarks.checkout.shop import RULES
from benchmarks.installation import SIGN_IN, Installation
from benchmarks.processes import family, held_bytes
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

        with server.running():
            restarted = server.load.steadily(rate, lambda: None, SECONDS)
            calm = server.load.steadily(rate, lambda: None, 2 * SECONDS)
            usual = calm.percentile(50)
            yield Result(f"Undisturbed median at {rate:.0f} a second", f"{usual:.1f} ms")
            yield beside("nothing", calm)
            yield beside("a restart", restarted)
            for name in names:
                work = getattr(server.office, name)()
                yield beside(name.replace("_", " "), server.load.steadily(rate, work, SECONDS))
                shutil.rmtree(server.installation.folder / "backup", ignore_errors=True)

    def oversized(self) -> Iterator[Result]:
        """Apart from the waits, which reading the processes' memory would lengthen."""
        with self._this.running() as process:
            self._this.load.flat_out(CLIENTS, WARM_UP_SECONDS)
            yield Result("Memory with the worker", f"{held_bytes(family(process)) / 1e9:.2f} GB")
            for name in OVERSIZED:
                seconds, peak_gb = _watched(getattr(self._this.office, name)(), family(process))
                words, is_met = f"Refusing {name.replace('_', ' ')}", seconds < 2 and peak_gb < 2
                yield Result(words, f"{seconds:.1f} s", "2 s, 2 GB", f"{peak_gb:.2f} GB", is_met)


def _watched(work: Work, processes: list[psutil.Process]) -> tuple[float, float]:
    """How long it took, and the most gigabytes that these held meanwhile."""

    def timed() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    with ThreadPoolExecutor(1) as pool:
        seconds, peak = pool.submit(timed), held_bytes(processes)
        while wait([seconds], 0.02).not_done:
            peak = max(peak, held_bytes(processes))
    return seconds.result(), peak / 1e9
