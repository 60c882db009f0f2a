"""Going through one installation's pages, API routes and commands."""

import html
import json
import re
import resource
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import urllib3

from benchmarks.checkout.measuring import Server
from benchmarks.checkout.shop import DAYS, as_bodies, live_payments, payments
from benchmarks.installation import Installation
from benchmarks.processes import answering, family
from benchmarks.receiver import Receiver
from benchmarks.services import wait_until

# The quickest counts, since noise only adds.
REPEATS = 2
# A whole download must follow what is stored, so only its beginning is timed.
MOST_BYTES = 2**19
# Pages that do little until they are asked something.
QUERIES = (
    *("/payments?q=c1000", "/payments?q=nobody", "/payments?q=4242"),
    *("/api/v1/transactions?search=c1000", "/api/v1/metrics?threshold=0.5"),
    *("/webhooks/1?status=failed", "/webhooks/1?payment=nothing"),
)
_LINK = re.compile(r'(?:<a [^>]*href|hx-get)="([/?][^"#]*)"')
_NUMBER = re.compile(r"(?<=[/=])\d[\d._e-]*")


class Timing(NamedTuple):
    """Milliseconds of CPU time, which other work on the machine changes less than the clock's."""

    first: float
    again: float


@dataclass
class Walk:
    timings: dict[str, Timing] = field(default_factory=dict)
    # By name, why.
    missed: dict[str, str] = field(default_factory=dict)


def walk(scratch: Path, data: Path, stored: int) -> Walk:
    """If there is no such folder as `data`, it is made with so many payments."""
    installation = Installation(scratch, DATA_DIR=str(data), WEBHOOK_NETWORKS="127.0.0.1/32")
    if not data.exists():
        now = datetime.now(UTC)
        history = payments(stored, now - timedelta(DAYS), now, seed=1)
        installation.load("import_transactions", history, "--history")
        installation.run("train", "--activate")

    def inside(call: str) -> str:
        return installation.shell(f"from benchmarks.everything import stored; stored.{call}")

    server, found = Server(installation), Walk()
    with Receiver() as receiver:
        if live := int(inside(f"set_up({receiver.url!r})")):
            installation.load("import_transactions", live_payments(live, minutes=3 * 24 * 60))
        inside("review()")
        (chargebacks := scratch / "chargebacks.csv").write_text(inside("charged_back()"))
        installation.run("import_labels", str(chargebacks))
        paths, commands = json.loads(inside("describe()"))
        with server.running() as process:
            wait_until(lambda: _is_idle(process), "the worker")
            _Visitor(server, process, found).visit(paths)
    _run_commands(installation, commands, found)
    return found


def _cpu_ms(processes: list[psutil.Process]) -> float:
    return 1000 * sum(sum(each.cpu_times()[:2]) for each in processes)


def _is_idle(server: psutil.Process) -> bool:
    before = _cpu_ms(processes := family(server))
    time.sleep(4)
    return _cpu_ms(processes) - before < 400


def _bodies() -> dict[str, Any]:
    """For the API's routes that take only a POST, or whose POST does other work."""
    one, *more = as_bodies(live_payments(101))
    rule = {"when": "amount > 900", "action": "review"}
    return {
        "score": one,
        "batches": more,
        "labels": [{"id": one["id"], "reason": "10.4"}],
        "alerts/<int:id>/verdict": {"verdict": "fraud"},
        "alerts/next": {},
        "erasures": {"value": one["customer"]},
        "policies/preview": {},
        "rules/preview": rule,
        "lists": {"name": one["id"], "entity": "device"},
        "lists/<int:id>/entries": {"add": [one["device"]]},
    }


class _Visitor:
    def __init__(self, server: Server, process: psutil.Process, found: Walk) -> None:
        self._serving = answering(process)
        self._server, self._found = server, found
        self._http = urllib3.PoolManager(retries=False, timeout=600)

    def visit(self, paths: dict[str, str]) -> None:
        """Every route, and then one of each kind of view and filter that its page links to."""
        links = {query: query for query in QUERIES}
        for route, path in paths.items():
            for link in map(html.unescape, _LINK.findall(self._time(route, path))):
                link = path + link if link.startswith("?") else link
                if "?" in link:
                    links.setdefault(_NUMBER.sub("N", link), link)
        for name, link in links.items():
            self._time(name, link)
        # Last, since each gives the worker something to do.
        rounds = [_bodies() for _ in range(1 + REPEATS)]
        for name in rounds[0]:
            route = f"/api/v1/{name}"
            self._found.missed.pop(route, None)
            # An alert can be decided only once.
            some = rounds[:1] if name.endswith("/verdict") else rounds
            self._time(f"POST {route}", paths[route], [each[name] for each in some])

    def _time(self, name: str, path: str, bodies: list[Any] | None = None) -> str:
        """Returns the page, if it is one."""
        is_api = path.startswith(("/api/", "/metrics")) and path != "/api/v1/docs"
        office, times = self._server.office, []
        for body in bodies or [None] * (1 + REPEATS):
            before = _cpu_ms(self._serving)
            reply = self._http.request(
                "POST" if bodies else "GET",
                self._server.url + path,
                headers=office._key if is_api else office._cookie,
                json=body,
                preload_content=False,
            )
            content = reply.read(MOST_BYTES)
            times.append(_cpu_ms(self._serving) - before)
            reply.close()
            if reply.status >= 400:
                why = "takes no GET" if reply.status == 405 else f"answered {reply.status}"
                self._found.missed[name] = why
                return ""
        self._found.timings[name] = Timing(times[0], min(times[1:] or times))
        return content.decode() if "html" in reply.headers.get("Content-Type", "") else ""


def _run_commands(installation: Installation, names: list[str], found: Walk) -> None:
    user, folder = uuid.uuid4().hex, installation.folder
    rows = live_payments(100)
    rows.to_csv(folder / "payments.csv", index=False)
    rows[["id"]].head(5).assign(label="fraud").to_csv(folder / "labels.csv", index=False)
    (folder / "rates.csv").write_text("date,currency,rate\n2019-01-01,AED,0.27\n")
    cheap = {
        "migrate": [],
        "create_user": [user, "--role", "analyst"],
        "reset_password": [user],
        "create_api_key": [user],
        "revoke_api_keys": [user],
        "import_transactions": [str(folder / "payments.csv")],
        "import_labels": [str(folder / "labels.csv")],
        "import_rates": [str(folder / "rates.csv")],
        "score_batch": ["--all"],
        "erase_customer": [rows["customer"][0]],
        "export": ["alerts", "--output", str(folder / "alerts.csv")],
    }
    found.missed |= dict.fromkeys(set(names) - cheap.keys(), "a command that is not run")
    for name, arguments in cheap.items():
        before = _children_ms()
        try:
            installation.run(name, *arguments)
        except SystemExit:
            found.missed[name] = "failed"
        else:
            found.timings[name] = Timing(spent := _children_ms() - before, spent)


def _children_ms() -> float:
    return 1000 * sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
