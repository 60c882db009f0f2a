"""The example shop of docs/integrating.md."""

import sys

import pytest
import urllib3

from tests.processes.conftest import free_port
from tests.support.payments import payment
from tests.support.product import ROOT, Process, Remote, eventually


@pytest.fixture
def open_shop(tmp_path):
    shops = []

    def open_shop(port, env):
        command = [sys.executable, ROOT / "examples/shop.py", str(port), tmp_path / "shop.sqlite3"]
        shops.append(Process(command, tmp_path / "shop.log", env=env))
        shops[-1].printed("(open)")
        return shops[-1]

    yield open_shop
    for shop in shops:
        shop.stop()


@pytest.mark.long
def test_the_shop_releases_and_cancels_orders_through_its_own_outage(product, open_shop):
    product.env["REVIEWQUEUE_WEBHOOK_NETWORKS"] = "127.0.0.1/32"
    port, key = free_port(), product.admin_key()
    front = f"http://127.0.0.1:{port}"
    server = product.start("serve", "--bind", "127.0.0.1:0")
    if "REVIEWQUEUE_BROKER_URL" in product.env:
        product.start("worker")
    secret = product.run("add_webhook", f"{front}/hooks").stdout.strip()
    api = Remote(server.printed(r"Serving at (\S+) "), key)
    # A first threshold would depend on which order came first, and a slow one is sent again.
    api.call("batches?history=true", {"transactions": [payment("seed", score=0)]})
    api.call("policies", {"objective": "manual", "target": 0.5})
    env = {"REVIEWQUEUE_URL": api.url, "KEY": key, "SECRET": secret}

    def orders():
        return urllib3.request("GET", f"{front}/orders", timeout=60).json()

    shop = open_shop(port, env)
    for id, score in {"stolen": 0.97, "unusual": 0.98, "plain": 0.01}.items():
        order = {"id": id, "amount": "649.00", "score": score}
        urllib3.request("POST", f"{front}/orders", json=order, timeout=60)
    eventually(lambda: orders() == {"stolen": "held", "unusual": "held", "plain": "released"})
    forged = {"type": "transaction.decided", "data": {"id": "stolen", "decision": "approve"}}
    assert urllib3.request("POST", f"{front}/hooks", json=forged, timeout=60).status == 401

    shop.popen.kill()
    for id, verdict in {"stolen": "fraud", "unusual": "legitimate"}.items():
        alert = api.call(f"transactions/{id}")["alert"]["id"]
        api.call(f"alerts/{alert}/verdict", {"verdict": verdict})
    failures = "from reviewqueue.events.models import *; print(Endpoint.objects.get().failures)"
    eventually(lambda: int(product.run("shell", "-v0", "-c", failures).stdout))

    open_shop(port, env)
    eventually(
        lambda: orders() == {"stolen": "cancelled", "unusual": "released", "plain": "released"}
    )
