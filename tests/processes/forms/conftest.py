"""One server, with a model and a policy, for all the tests of forms in a browser."""

from itertools import count

import pytest

from tests.processes.browsing import (
    PASSWORD,
    choose_password,
    sign_in,
)
from tests.support.payments import learnable, payment
from tests.support.product import Product, Remote


class Site:
    """One server for all these tests, with a model, a policy and some alerts."""

    def __init__(self, product):
        self.product, self.server = product, product.start("serve", "--bind", "127.0.0.1:0")
        self.url = self.server.printed(r"Serving at (\S+) ")
        self.link = self.server.printed(r"first admin at (\S+)\n")
        self._ids = count()

    def enter(self, page):
        if not self.link:
            return sign_in(page, self.url, "boss", PASSWORD)
        page.goto(self.link)
        page.get_by_label("Username").fill("boss")
        choose_password(page)
        self.link = None
        self.api = Remote(self.url, self.product.run("create_api_key", "boss").stdout.strip())
        self.api.call("batches?history=true", {"transactions": learnable(1_000)})
        self.product.run("train", "--activate")

    def new_alert(self):
        id = f"live{next(self._ids)}"
        risky = payment(id, risk=6, channel="phone", customer=id, amount="900.00")
        self.api.finished(self.api.call("batches", {"transactions": [risky]}))
        return id, f"{self.url}/alerts/{self.api.call(f'transactions/{id}')['alert']['id']}"

    def label(self, id):
        return self.api.call(f"transactions/{id}")["label"]


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    product = Product(tmp_path_factory.mktemp("forms"))
    yield Site(product)
    product.stop()


@pytest.fixture
def site(running, page):
    running.enter(page)
    yield running
    assert "Traceback" not in running.server.output


@pytest.fixture
def tab(page):
    """A second tab, in which a failed request is no fault."""
    other, faults = page.context.new_page(), []
    other.on("pageerror", lambda error: faults.append(str(error)))
    yield other
    assert faults == []
