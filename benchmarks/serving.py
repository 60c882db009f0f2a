"""A scratch server on loopback, and timing requests to it."""

import argparse
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

import django
import numpy as np

from benchmarks.installation import MANAGE
from benchmarks.results import Result

# Any value will do, so long as the cookie and the form agree.
CSRF = "x" * 32


def add_database_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--database-url", default="", help="an empty PostgreSQL database; default: SQLite"
    )
    parser.add_argument(
        "--data-dir", help="keep the payments here, to measure again without making them"
    )


@contextmanager
def scratch_settings(options: argparse.Namespace) -> Iterator[None]:
    """The product's models can be imported only inside this."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith("REVIEWQUEUE_")]:
            del os.environ[name]
        os.environ["REVIEWQUEUE_DATA_DIR"] = options.data_dir or scratch
        os.environ["REVIEWQUEUE_DATABASE_URL"] = options.database_url
        os.environ["DJANGO_SETTINGS_MODULE"] = "reviewqueue.config.settings"
        django.setup()
        yield


@contextmanager
def server(settle: int = 10) -> Iterator[str]:
    """Yields its address."""
    command = [sys.executable, str(MANAGE), "serve", "--bind", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            (address,) = re.findall(
                r"http://(\S+)", process.stdout.readline() if process.stdout else ""
            )
            # The embedded worker is still starting, and would be timed too.
            time.sleep(settle)
            yield address
        finally:
            process.terminate()


class Browser:
    def __init__(self, address: str, session: str, key: str = "") -> None:
        self._connection, self._key = http.client.HTTPConnection(address), key
        self._headers = {
            "Cookie": f"reviewqueue_session={session}; csrftoken={CSRF}",
            "Content-Type": "application/x-www-form-urlencoded",
        }

    def visit(self, path: str, **form: str) -> str:
        """Load a page, by POST if there is a form, and return the address that it ends at."""
        body = urlencode(form | {"csrfmiddlewaretoken": CSRF}) if form else None
        response, _ = self._send(path, body, self._headers)
        return self.visit(location) if (location := response.getheader("Location")) else path

    def call(self, path: str, body: object = None, media_type: str = "application/json") -> Any:
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": media_type}
        encoded = body if isinstance(body, bytes | None) else json.dumps(body)
        _, content = self._send(f"/api/v1/{path}", encoded, headers)
        return json.loads(content or "null")

    def _send(
        self, path: str, body: str | bytes | None, headers: dict[str, str]
    ) -> tuple[http.client.HTTPResponse, bytes]:
        self._connection.request("POST" if body else "GET", path, body, headers)
        response = self._connection.getresponse()
        content = response.read()
        if response.status >= 400:
            raise SystemExit(f"{path} answered {response.status}: {content[:300]!r}")
        return response, content


def milliseconds(request: Callable[[], object]) -> float:
    started = time.perf_counter()
    request()
    return 1000 * (time.perf_counter() - started)


def latency(name: str, times: list[float], target: int, note: str = "") -> Result:
    median, slow = np.percentile(times, [50, 95])
    return Result(
        name, f"{slow:.0f} ms", f"{target} ms", f"median {median:.0f} ms{note}", bool(slow < target)
    )
