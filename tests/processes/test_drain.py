import csv
import io
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.payments import payment
from tests.support.product import Remote

CLIENTS, ALERTS = 16, int(os.environ.get("TEST_DRAIN_ALERTS", 2_000))
MAKE_KEYS = f"""
from reviewqueue.accounts.keys import create_api_key
from reviewqueue.accounts.users import create_user
for number in range({CLIENTS}):
    print(create_api_key(create_user(f"analyst{{number}}", "analyst", actor="test"), actor="test"))
"""


@pytest.mark.long
def test_sixteen_clients_decide_every_alert_exactly_once(product):
    key = product.admin_key()
    server = product.start("serve", "--bind", "127.0.0.1:0")
    if "REVIEWQUEUE_BROKER_URL" in product.env:
        product.start("worker")
    keys = product.run("shell", "--no-imports", "-c", MAKE_KEYS).stdout.split()
    url = server.printed(r"Serving at (\S+) ")
    admin = Remote(url, key)
    rows = [payment(f"t{number}", score=1) for number in range(ALERTS)]
    assert admin.finished(admin.call("batches", {"transactions": rows}))["alerts"] == ALERTS

    def drain(key):
        # `call` fails on any reply that is not a success, a 409 included.
        api, decided = Remote(url, key), []
        while len(decided) <= ALERTS and (alert := api.call("alerts/next", {})):
            decided.append(api.call(f"alerts/{alert['id']}/verdict", {"verdict": "fraud"})["id"])
        return decided

    with ThreadPoolExecutor(CLIENTS) as pool:
        shares = list(pool.map(drain, keys))
    times_decided = Counter(id for share in shares for id in share)
    assert (len(times_decided), set(times_decided.values())) == (ALERTS, {1})
    labels = list(csv.DictReader(io.StringIO(product.run("export", "labels").stdout)))
    assert sorted(row["id"] for row in labels) == sorted(row["id"] for row in rows)
    assert "Traceback" not in server.output
