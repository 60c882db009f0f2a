"""Servers and a browser. A test whose need is not met skips, unless CI says that none may."""

import os
import secrets
import shutil
import socket
from urllib.parse import urlsplit

import psycopg
import pytest
from playwright.sync_api import sync_playwright

from tests.support.product import Process, Product

ON_POSTGRESQL = os.environ.get("TEST_DATABASE") == "postgresql"


def needs(thing, reason):
    if not thing:
        (pytest.fail if os.environ.get("TEST_REQUIRE_SERVICES") else pytest.skip)(reason)
    return thing


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Redis:
    """One of the test's own, so that it may be stopped."""

    def __init__(self, folder):
        self._program = needs(shutil.which("redis-server"), "redis-server is not on the PATH")
        self._folder, self._port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()

    def start(self):
        command = [self._program, "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self.process = Process(command, self._folder / "redis.log", cwd=self._folder)
        self.process.printed("(Ready to accept)")


@pytest.fixture
def postgresql_url():
    server = needs(os.environ.get("TEST_POSTGRESQL_URL"), "TEST_POSTGRESQL_URL is not set")
    name = f"reviewqueue_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def redis(postgresql_url, tmp_path):
    server = Redis(tmp_path)
    yield server
    server.process.stop()


@pytest.fixture
def small(tmp_path):
    """SQLite and the embedded worker."""
    product = Product(tmp_path)
    yield product
    product.stop()


@pytest.fixture
def large(tmp_path, postgresql_url, redis):
    """PostgreSQL, Redis and separate workers."""
    product = Product(
        tmp_path,
        REVIEWQUEUE_DATABASE_URL=postgresql_url,
        REVIEWQUEUE_BROKER_URL=redis.url,
        REVIEWQUEUE_SECRET_KEY=secrets.token_hex(32),
        REVIEWQUEUE_CARD_KEY=secrets.token_hex(32),
    )
    yield product
    product.stop()


@pytest.fixture
def product(request):
    """The size that goes with this run's database."""
    return request.getfixturevalue("large" if ON_POSTGRESQL else "small")


@pytest.fixture
def page():
    """A browser tab. A script error, a blocked resource or an outside request fails the test."""
    program = needs(shutil.which("chromium"), "chromium is not on the PATH")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        window = browser.new_context(
            viewport={"width": 1366, "height": 768}, timezone_id="Asia/Tokyo"
        )
        window.set_default_timeout(60_000)
        tab = window.new_page()
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda line: line.type == "error" and faults.append(line.text))
        tab.on(
            "request",
            lambda sent: (
                urlsplit(sent.url).hostname in (None, "127.0.0.1") or faults.append(sent.url)
            ),
        )
        yield tab
        browser.close()
    assert faults == []
