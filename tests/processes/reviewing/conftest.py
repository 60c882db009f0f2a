"""The review pages in a browser, served from the test's own database, which starts empty."""

import pytest
from django.db import connections
from pytest_django.live_server_helper import LiveServer

from reviewqueue.alerts.review_settings import change_review_settings
from tests.processes.reviewing.tabs import Tab


@pytest.fixture
def served(transactional_db, api, settings, monkeypatch):
    # Playwright runs an event loop in this thread, which Django takes for asynchronous code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    settings.ALLOWED_HOSTS = ["127.0.0.1", "testserver"]
    api.flag_from(10)
    change_review_settings(second_review_share=0, spot_check_share=0, actor="admin")
    server = LiveServer("127.0.0.1")
    yield server.url
    server.stop()


@pytest.fixture
def tab(served, page, analyst):
    """Signed in as `analyst`."""
    page.set_default_timeout(20_000)
    tab = Tab(page, served)
    tab.sign_in(analyst)
    yield tab
    page.goto("about:blank")
    connections.close_all()
