"""Back-office work and oversized input, each as a function that does it to a running server."""

import io
import socket
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import openpyxl
import urllib3

from benchmarks.checkout.shop import as_bodies, live_payments
from benchmarks.installation import Installation
from benchmarks.services import wait_until
from benchmarks.serving import CSRF

Work = Callable[[], object]
MB, BATCH_ROWS, SLOW_SECONDS = 2**20, 25_000, 10
DASHBOARDS = (
    *("/overview", "/dashboard", "/dashboard/scores", "/dashboard/time?period=all"),
    *("/dashboard/money", "/dashboard/breakdown", "/dashboard/chargebacks", "/threshold"),
)
# Beside checkout, eight batches can take longer than the usual patience.
BATCHES_PATIENCE_SECONDS = 1_200


class Office:
    """Each of its public methods prepares some work, and returns the function that does it."""

    def __init__(self, installation: Installation, url: str, session: str, key: str) -> None:
        self._installation, self._url = installation, url
        self._http = urllib3.PoolManager(maxsize=10, retries=False, timeout=600)
        self._key = {"Authorization": f"Bearer {key}"}
        self._cookie = {"Cookie": f"reviewqueue_session={session}; csrftoken={CSRF}"}

    def eight_first_dashboard_views(self) -> Work:
        return _at_once(lambda path: self._send(200, "GET", path, self._cookie), DASHBOARDS)

    def eight_large_batches(self) -> Work:
        def send(body: bytes) -> None:
            csv = self._key | {"Content-Type": "text/csv"}
            path = self._send(202, "POST", "/api/v1/batches", csv, body=body).headers["Location"]
            wait_until(
                lambda: self._send(200, "GET", path, self._key).json()["status"] == "done",
                path,
                2,
                BATCHES_PATIENCE_SECONDS,
            )

        bodies = [
            live_payments(BATCH_ROWS, minutes=24 * 60).to_csv(index=False).encode()
            for _ in range(8)
        ]
        return _at_once(send, bodies)

    def eight_slowly_read_exports(self) -> Work:
        def read(_: int) -> None:
            reply = self._send(
                200, "GET", "/api/v1/exports/scores", self._key, preload_content=False
            )
            for _ in range(SLOW_SECONDS):
                reply.read(2**14)
                time.sleep(1)
            reply.close()

        return _at_once(read, range(8))

    def seven_backdated_payments(self) -> Work:
        def send() -> None:
            for body in bodies:
                self._send(200, "POST", "/api/v1/score", self._key, json=body)
                time.sleep(1)

        bodies = [as_bodies(live_payments(1, days))[0] for days in range(5, 75, 10)]
        return send

    def erasing_one_customer(self) -> Work:
        body = {"value": f"c{np.random.default_rng().integers(1_000, 10_000)}"}
        return lambda: self._send(200, "POST", "/api/v1/erasures", self._key, json=body)

    def idle_connections(self) -> Work:
        def hold() -> None:
            with ExitStack() as links:
                for _ in range(505):
                    address = "127.0.0.1", urlsplit(self._url).port
                    links.enter_context(socket.create_connection(address))
                time.sleep(SLOW_SECONDS)

        return hold

    def a_backup(self) -> Work:
        folder = self._installation.folder / "backup"
        return lambda: self._installation.run("backup", str(folder))

    def a_retraining(self) -> Work:
        return lambda: self._installation.run("train", "--activate", "--insist")

    def a_50_mb_value_of_spaced_digits(self) -> Work:
        body = b'[{"id":"x","occurred_at":"2026-01-01","amount":1,"note":"%s"}]' % (b"1 " * 25 * MB)
        headers = self._key | {"Content-Type": "application/json"}
        return lambda: self._send(202, "POST", "/api/v1/batches", headers, body=body)

    def sixty_mb_of_empty_objects(self) -> Work:
        body, headers = b"[" + b"{}," * 20 * MB + b"{}]", {"Content-Type": "application/json"}
        return lambda: self._send(413, "POST", "/api/v1/batches", self._key | headers, body=body)

    def ten_200_mb_posts_with_no_key(self) -> Work:
        body = bytes(200 * MB)
        return _at_once(
            lambda _: self._send(401, "POST", "/api/v1/batches", {}, body=body), range(10)
        )

    def a_workbook_of_16_million_rows(self) -> Work:
        def send() -> None:
            reply = self._send(200, "POST", "/upload", self._cookie, fields=fields)
            assert b"errorlist" in reply.data

        fields = {"csrfmiddlewaretoken": CSRF, "file": ("payments.xlsx", _workbook(16))}
        return send

    def _send(
        self, status: int, method: str, path: str, headers: dict[str, str], **options: Any
    ) -> urllib3.BaseHTTPResponse:
        reply = self._http.request(method, self._url + path, headers=headers, **options)
        if reply.status != status:
            raise RuntimeError(f"{path} answered {reply.status}: {reply.data[:300]!r}")
        return reply


def _at_once(do: Callable[[Any], object], items: Any) -> Work:
    def work() -> None:
        with ThreadPoolExecutor(len(items)) as pool:
            list(pool.map(do, items))

    return work


def _workbook(millions: int) -> bytes:
    empty, full = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(empty)
    sheet, rows = "xl/worksheets/sheet1.xml", b"<row><c><v>1</v></c></row>" * 10**6
    with zipfile.ZipFile(empty) as parts, zipfile.ZipFile(full, "w", zipfile.ZIP_DEFLATED) as book:
        for name in set(parts.namelist()) - {sheet}:
            book.writestr(name, parts.read(name))
        with book.open(sheet, "w") as file:
            file.writelines(
                [b"<worksheet><sheetData>", *[rows] * millions, b"</sheetData></worksheet>"]
            )
    return full.getvalue()
