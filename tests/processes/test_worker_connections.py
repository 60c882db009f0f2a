import psycopg
import pytest

from tests.support.payments import payment
from tests.support.product import Remote

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


@pytest.mark.long
def test_a_worker_keeps_its_connections_and_replaces_those_that_are_cut(large, postgresql_url):
    key = large.admin_key()
    worker = large.start("worker", PGAPPNAME="worker")
    worker.printed("(The worker is ready)")
    server = large.start("serve", "--bind", "127.0.0.1:0")
    api = Remote(server.printed(r"Serving at (\S+) "), key)

    def send(prefix):
        for number in range(4):
            rows = [payment(f"{prefix}{number}", score=0.9)]
            assert api.finished(api.call("batches", {"transactions": rows}))["scored"] == 1

    with psycopg.connect(postgresql_url, autocommit=True) as database:
        send("before")
        kept = f"SELECT pg_terminate_backend(pid) {OTHERS} AND application_name = 'worker'"
        assert database.execute(f"{kept} AND query = 'COMMIT' AND state = 'idle'").rowcount
        send("after")
        assert database.execute("SELECT max(attempts) FROM jobs_job").fetchone() == (1,)
    assert "raised unexpected" not in worker.output
