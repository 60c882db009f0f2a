"""No network's card number, and no security code, is kept."""

import pytest

from reviewqueue.transactions.cards import reduce_card
from reviewqueue.transactions.models import Transaction
from tests.releases.record import CARDS
from tests.support.pages import Pages
from tests.support.payments import as_csv, payment
from tests.transactions.test_cards import everything_stored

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


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("4111 1111 1111 1111 12/29 CVV: 737", "****1111 12/29 CVV: ***"),
        ("2028 6759 6498 2643 8453", "2028 ****8453"),
        ("6759_6498_2643_8453 and 4111111111111111", "****8453 and ****1111"),
        ("sec code 749", "sec code ***"),
        (";4111111111111111=28121010000012300000?", ";****1111?"),
        ("card_cvv=737", "card_cvv=***"),
        ('{"securityCode":"737"}', '{"securityCode":"***"}'),
        ("CVV number: 737", "CVV number: ***"),
    ],
)
def test_card_data_is_found_in_text(api, sent, kept):
    api.store([payment(memo=sent)])
    assert api.payment()["attributes"] == {"memo": kept}


def test_an_id_cannot_hold_the_card_that_stands_for_the_customer(api):
    assert api.store([payment(f"{CARDS[0]}-1", customer=CARDS[0])])["rejected"] == 1
    assert CARDS[0] not in everything_stored()


def test_a_column_of_cards_is_no_column_of_ids(api):
    assert api.store([payment(each) for each in CARDS + OTHERS])["rejected"] == 8
    assert [each for each in CARDS + OTHERS if each in everything_stored()] == []
    assert api.store([payment(CARDS[0])])["accepted"] == 1


def test_a_shops_own_id_that_passes_for_a_card_is_still_found(api, admin):
    api.flag_from(0.5)
    api.send([payment(customer="6234567890107", score=0.9)])
    assert api.payment()["customer"] != "6234567890107"
    assert Pages(admin).listed("/?q=6234567890107") == ["t1"]


@pytest.mark.parametrize("customer", ["6759649826438454", "1234567890128", "447911123456"])
def test_other_long_ids_stay_as_they_are(api, customer):
    api.store([payment(customer=customer)])
    assert api.payment()["customer"] == customer


@pytest.mark.parametrize(
    "name",
    [
        "cvv",
        "CVC2",
        "Card Security Code",
        "cardCvv",
        "x_card_code",
        "card.cvc",
        "CSC",
        "account_cvv",
        "checkout_cvv",
        "card_validation_code",
    ],
)
def test_a_security_code_is_kept_nowhere(api, name):
    rows = [payment("a", **{name: "8317"}), payment("b", amount="x", **{name: "8317"})]
    api.store(as_csv(rows) + "c,2026-03-01,1,000.00,8317\n")
    api.post("score", payment("d", attributes={name: 8317}), 202)
    assert "'8317'" not in everything_stored().replace('"', "'")
    assert [api.payment(id)["attributes"] for id in "ad"] == [{}, {}]


def test_the_result_of_a_check_is_kept(api):
    results = {"Security code": "passed", "cvv": "M", "cvc": 1, "cvv_result": 200, "cid": 8317}
    results |= dict.fromkeys(
        ("mcc_code", "mccCode", "acc_code", "scorecard_code", "cvv_score"), 5411
    )
    api.store([payment(attributes=results)])
    assert api.payment()["attributes"] == results


def test_a_security_code_is_in_no_download(api, admin):
    batch = api.store(as_csv([payment(amount="x", cvv="8317")]))
    (row,) = Pages(admin).download(f"/batches/{batch['id']}?csv")
    assert row["cvv"] == ""
