from datetime import date
from decimal import Decimal

import pytest

from reviewqueue.errors import Conflict
from reviewqueue.pipeline.currency import set_rate
from reviewqueue.pipeline.settings import change_settings
from reviewqueue.transactions.models import Transaction
from tests.support.api import run_jobs
from tests.support.payments import payment


def converted():
    return list(Transaction.objects.order_by("pk").values_list("reporting_amount", flat=True))


def test_a_row_with_no_rate_waits_while_the_rest_is_scored(api, admin, client):
    api.flag_from(0.5)
    batch = api.send([payment("usd", score=0.9), payment("eur", score=0.9, currency="EUR")])
    assert (batch["status"], batch["waiting_for"], batch["scored"]) == (
        "waiting",
        "a rate for EUR",
        1,
    )
    assert api.payment("eur")["decision"] == "pending"

    client.force_login(admin)
    assert "1 EUR payment waits" in client.get("/settings").text
    rate = {"save": "rate", "currency": "eur", "value": "1.1", "valid_from": "2026-01-01"}
    assert client.post("/settings", rate).status_code == 302
    run_jobs()
    batch = api.get(f"batches/{batch['id']}")
    assert (batch["status"], batch["scored"], batch["alerts"]) == ("done", 2, 2)


def test_each_payment_takes_the_rate_of_its_date_and_a_correction_reaches_it(api):
    api.store([payment(day, currency="EUR", occurred_at=f"2026-03-0{day}") for day in "123"])
    set_rate("EUR", date(2026, 3, 2), Decimal("11"), actor="admin")
    set_rate("EUR", date(2026, 3, 3), Decimal("1.2"), actor="admin")
    set_rate("EUR", date(2026, 3, 2), Decimal("1.1"), actor="admin")
    assert converted() == [None, 1_100_000, 1_200_000]


def test_the_reporting_currency_can_change_until_payments_are_counted_in_it(api):
    api.send([payment(currency="EUR", score=0.9)])
    api.configure(reporting_currency="EUR")
    run_jobs()
    assert api.payment()["decision"] == "hold"
    with pytest.raises(Conflict):
        change_settings({"reporting_currency": "GBP"}, actor="admin")
