from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection


@pytest.fixture
def elsewhere():
    """Starts a function on a connection of its own."""

    def run(work):
        with closing(connection):
            return work()

    with ThreadPoolExecutor() as pool:
        yield lambda work: pool.submit(run, work)
