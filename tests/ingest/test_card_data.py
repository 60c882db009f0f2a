"""No network's card number, and no security code, is kept."""

import pytest

from reviewqueue.transactions.cards import reduce_card
from reviewqueue.transactions.models import Transaction
from tests.ingest.test_cards import everything_stored
from tests.releases.record import CARDS
from tests.support.pages import Pages
from tests.support.payments import as_csv, payment

OTHERS = ["501800000009", "4222222222222", "8171999927660000", "3566002020360505"]


def in_fours(number):
    return " ".join(number[at : at + 4] for at in range(0, len(number), 4))


@pytest.mark.parametrize("number", CARDS + OTHERS)
def test_a_card_is_kept_nowhere_and_still_links(api, number):
    ways = [number, in_fours(number), f"{number}.0"]
    rows = [payment(f"t{at}", customer=each) for at, each in enumerate(ways)]
    rows += [
        payment("within", device=f"pos-{number}", email=f"{number}@example.com"),
        payment("memo", memo=f"{in_fours(number)}, thanks", total=f"{int(number):,}"),
        payment("rejected", amount="x", customer=number, address=f"c/o {number}"),
    ]
    reply = api.store(rows)
    assert reply["accepted"] == 5
    assert number not in (everything_stored() + repr(reply)).replace(" ", "").replace(",", "")
    assert api.post("erasures", {"value": number}, 409)
    linked = Transaction.objects.filter(customer=reduce_card(number).hash)
    assert linked.count() == 3


def test_a_card_is_found_before_its_expiry_date(api):
    api.store([payment(memo="4111 1111 1111 1111 12/29 CVV: 737")])
    assert api.payment()["attributes"] == {"memo": "****1111 12/29 CVV: ***"}


@pytest.mark.parametrize("customer", ["6759649826438454", "1234567890128", "447911123456"])
def test_other_long_ids_stay_as_they_are(api, customer):
    api.store([payment(customer=customer)])
    assert api.payment()["customer"] == customer


@pytest.mark.parametrize(
    "name", ["cvv", "CVC2", "Card Security Code", "cardCvv", "x_card_code", "card.cvc", "CSC"]
)
def test_a_security_code_is_kept_nowhere(api, name):
    rows = [payment("a", **{name: "8317"}), payment("b", amount="x", **{name: "8317"})]
    api.store(as_csv(rows) + "c,2026-03-01,1,000.00,8317\n")
    api.post("score", payment("d", attributes={name: 8317}), 202)
    assert "'8317'" not in everything_stored().replace('"', "'")
    assert [api.payment(id)["attributes"] for id in "ad"] == [{}, {}]


def test_the_result_of_a_check_is_kept(api):
    results = {"Security code": "passed", "cvv": "M", "cvc": 1, "cvv_result": 200, "cid": 8317}
    api.store([payment(attributes=results)])
    assert api.payment()["attributes"] == results


def test_a_security_code_is_in_no_download(api, admin):
    batch = api.store(as_csv([payment(amount="x", cvv="8317")]))
    (row,) = Pages(admin).download(f"/batches/{batch['id']}?csv")
    assert row["cvv"] == ""
