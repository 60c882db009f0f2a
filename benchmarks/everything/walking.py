"""Going through one installation's pages, API routes and commands."""

import html
import json
import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import urllib3

from benchmarks.checkout.measuring import Server
from benchmarks.checkout.shop import DAYS, as_bodies, live_payments, payments
from benchmarks.everything.commands import run_commands
from benchmarks.everything.forms import Submission, submissions
from benchmarks.everything.timings import Clock, Timing, Walk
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
# They would end the walk's session, or leave the worker with minutes of work.
NOT_SENT = re.compile("sign-out|deactivate|role|train|withdraw|entity-types")
_LINK = re.compile(r'(?:<a [^>]*href|hx-get)="([/?][^"#]*)"')
_ERROR = re.compile(b"errorlist|notice error")
_NUMBER = re.compile(r"(?<=[/=])\d[\d._e-]*")


def walk(scratch: Path, data: Path, stored: int, url: str) -> Walk:
    """If there is no such folder as `data`, it is made with so many payments."""
    installation = Installation(
        scratch, DATA_DIR=str(data), DATABASE_URL=url, WEBHOOK_NETWORKS="127.0.0.1/32"
    )
    if not data.exists():
        now = datetime.now(UTC)
        history = payments(stored, now - timedelta(DAYS), now, seed=1)
        installation.load("import_transactions", history, "--history")
        installation.run("train", "--activate")

    def inside(call: str) -> str:
        return installation.shell(f"from benchmarks.everything import stored; stored.{call}")

    server, clock, found = Server(installation), Clock(url), Walk()
    with Receiver() as receiver:
        if live := int(inside(f"set_up({receiver.url!r})")):
            installation.load("import_transactions", live_payments(live, minutes=3 * 24 * 60))
        inside("review()")
        (chargebacks := scratch / "chargebacks.csv").write_text(inside("charged_back()"))
        installation.run("import_labels", str(chargebacks))
        paths, commands = json.loads(inside("describe()"))
        with server.running() as process:
            wait_until(lambda: _is_idle(process), "the worker")
            _Visitor(server, partial(clock.milliseconds, answering(process)), found).visit(paths)
    run_commands(installation, commands, clock, found)
    return found


def _is_idle(server: psutil.Process) -> bool:
    spent = partial(Clock("").milliseconds, family(server))
    before = spent()
    time.sleep(4)
    return spent() - before < 400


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


def _name_of(form: Submission) -> str:
    return _NUMBER.sub("N", f"POST {form.path} {form.button}".strip())


class _Visitor:
    def __init__(self, server: Server, spent: Callable[[], float], found: Walk) -> None:
        self._server, self._spent, self._found = server, spent, found
        self._http = urllib3.PoolManager(retries=False, timeout=600)

    def visit(self, paths: dict[str, str]) -> None:
        """Every route, and then one of each kind of view and filter that its page links to."""
        links, forms = {query: query for query in QUERIES}, dict[str, tuple[bool, str]]()
        for route, path in paths.items():
            page = self._time(route, path)
            for each in submissions(path, page):
                forms.setdefault(_name_of(each), (each.asks_first, path))
            for link in map(html.unescape, _LINK.findall(page)):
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

        # Those that ask first may remove what the others need.
        for name, (_, path) in sorted(forms.items(), key=lambda each: each[1][0]):
            self._submit(name, path)

    def _submit(self, name: str, path: str) -> None:
        """Once, from its page as that now is."""
        url, cookie = self._server.url, self._server.office._cookie
        page = self._http.request("GET", url + path, headers=cookie).data.decode()
        form = next((each for each in submissions(path, page) if _name_of(each) == name), None)
        if not form or NOT_SENT.search(form.path):
            self._found.missed[name] = "is not sent" if form else "has left its page"
            return
        before = self._spent()
        reply = self._http.request_encode_body(
            "POST", url + form.path, form.fields, cookie, encode_multipart=False
        )
        spent = self._spent() - before
        if reply.status >= 400 or _ERROR.search(reply.data):
            self._found.missed[name] = f"was refused ({reply.status})"
        else:
            self._found.timings[name] = Timing(spent, spent)

    def _time(self, name: str, path: str, bodies: list[Any] | None = None) -> str:
        """Returns the page, if it is one."""
        is_api = path.startswith(("/api/", "/metrics")) and path != "/api/v1/docs"
        office, times = self._server.office, []
        for body in bodies or [None] * (1 + REPEATS):
            before = self._spent()
            reply = self._http.request(
                "POST" if bodies else "GET",
                self._server.url + path,
                headers=office._key if is_api else office._cookie,
                json=body,
                preload_content=False,
            )
            content = reply.read(MOST_BYTES)
            times.append(self._spent() - before)
            reply.close()
            if reply.status >= 400:
                why = "takes no GET" if reply.status == 405 else f"answered {reply.status}"
                self._found.missed[name] = why
                return ""
        self._found.timings[name] = Timing(times[0], min(times[1:] or times))
        return content.decode() if "html" in reply.headers.get("Content-Type", "") else ""
