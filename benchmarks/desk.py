"""Time the analyst's pages with 100,000 open alerts over a million simulated payments."""

import argparse
import http.client
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from urllib.parse import urlencode

import django
import numpy as np

from benchmarks.installation import MANAGE

REQUESTS, WARM_UP, TARGET_MS = 200, 5, 100
# Any value will do, so long as the cookie and the form agree.
CSRF = "x" * 32


class Browser:
    def __init__(self, address: str, session: str) -> None:
        self._connection = http.client.HTTPConnection(address)
        self._headers = {
            "Cookie": f"reviewqueue_session={session}; csrftoken={CSRF}",
            "Content-Type": "application/x-www-form-urlencoded",
        }

    def visit(self, path: str, **form: str) -> str:
        """Load a page, by POST if there is a form, and return the address that it ends at."""
        body = urlencode(form | {"csrfmiddlewaretoken": CSRF}) if form else None
        self._connection.request("POST" if form else "GET", path, body, self._headers)
        response = self._connection.getresponse()
        response.read()
        if response.status not in (200, 302):
            raise SystemExit(f"{path} answered {response.status}")
        return self.visit(location) if (location := response.getheader("Location")) else path


def measure(browser: Browser, alerts: int) -> bool:
    random, at = np.random.default_rng(7), browser.visit("/alerts/next", go="")

    def decide() -> str:
        nonlocal at
        at = browser.visit(f"{at}/verdict", verdict="legitimate")
        return at

    work: dict[str, Callable[[], str]] = {
        "Queue": lambda: browser.visit("/"),
        "Queue, filtered and sorted": lambda: browser.visit("/?min_score=0.95&sort=amount"),
        "Queue, overdue": lambda: browser.visit("/?view=overdue"),
        "Search for a customer": lambda: browser.visit(f"/?q=c{random.integers(1000)}"),
        "Alert page": lambda: browser.visit(f"/alerts/{random.integers(1, alerts)}"),
        "Verdict to next alert's page": decide,
    }
    print(f"| Request | Median | 95th percentile | Under {TARGET_MS} ms |\n|---|---|---|---|")
    all_met = True
    for name, request in work.items():
        times = []
        for _ in range(WARM_UP + REQUESTS):
            started = time.perf_counter()
            request()
            times.append(1000 * (time.perf_counter() - started))
        median, slow = np.percentile(times[WARM_UP:], [50, 95])
        all_met &= bool(slow < TARGET_MS)
        verdict = "met" if slow < TARGET_MS else "MISSED"
        print(
            f"| {name} | {median:.0f} ms | {slow:.0f} ms | {verdict} |",
            flush=True,
        )
    return all_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--database-url", default="", help="an empty PostgreSQL database; default: SQLite"
    )
    parser.add_argument(
        "--data-dir", help="keep the payments here, to measure again without making them"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith("REVIEWQUEUE_")]:
            del os.environ[name]
        os.environ["REVIEWQUEUE_DATA_DIR"] = options.data_dir or scratch
        os.environ["REVIEWQUEUE_DATABASE_URL"] = options.database_url
        os.environ["DJANGO_SETTINGS_MODULE"] = "reviewqueue.config.settings"
        django.setup()
        # Its models can be imported only now.
        from benchmarks import backlog

        session = backlog.prepare()
        command = [sys.executable, str(MANAGE), "serve", "--bind", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                (address,) = re.findall(
                    r"http://(\S+)", server.stdout.readline() if server.stdout else ""
                )
                # The embedded worker is still starting, and would be timed too.
                time.sleep(10)
                sys.exit(not measure(Browser(address, session), backlog.ALERTS))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
