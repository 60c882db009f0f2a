import re

import pytest
from django.apps import apps

from reviewqueue.transactions.cards import reduce_card
from tests.support.payments import payment

CARD = "4111111111111111"


def everything_stored():
    return repr([list(model.objects.values()) for model in apps.get_models()])


def test_a_card_keeps_its_ends_and_links_however_it_is_spaced(api):
    api.store([payment("a", card=CARD), payment("b", card="4111 1111-1111 1111")])
    first, second = api.payment("a"), api.payment("b")
    assert (first["card_first6"], first["card_last4"]) == ("411111", "1111")
    assert first["card"] == second["card"] != reduce_card("4111110000001111").hash


def test_a_short_number_does_not_keep_its_first_six():
    assert reduce_card("30569309025904")[1:] == ("", "5904")


@pytest.mark.parametrize("value", ["411111******1111", "XXXX 1111", "2.29E+15", "2,29E+15", "N/A"])
def test_a_masked_or_rounded_card_links_nothing(value):
    assert reduce_card(value).hash == ""


def test_the_hash_depends_on_the_key(settings):
    before = reduce_card(CARD).hash
    settings.CARD_KEY = "another"
    assert reduce_card(CARD).hash != before


@pytest.mark.parametrize(
    "fields",
    [
        {"card": CARD},
        {"card": CARD, "customer": CARD},
        {"card": "630423337322", "customer": "c-6304 2333 7322"},
        {"card": CARD, "id": f"{CARD}-1"},
        {"merchant": CARD},
        {"attributes": {"note": f"PAN{CARD}"}},
        {"attributes": {"note": "4111.1111.1111.1111"}},
        {"attributes": {"note": "4111\xa01111  1111 1111"}},
        {"amount": f"x{CARD}"},
        {"occurred_at": CARD},
        {"attributes": {"cc_num": int(CARD)}},
        {"attributes": {"reference": f"{CARD}.0"}},
        {"attributes": {"note": "paid by 4111 1111 1111 1111."}},
        {"attributes": {CARD: "x"}},
    ],
)
def test_no_card_number_is_stored_or_repeated(api, fields):
    reply = api.store([payment(**fields)])
    digits = re.sub(r"[ .]|\\xa0", "", everything_stored() + repr(reply))
    assert CARD not in digits
    assert "630423337322" not in digits


def test_a_file_with_no_header_does_not_have_its_cards_repeated(api):
    assert CARD not in api.post("batches", f"a,{CARD},5\n", 400, "text/csv")["detail"]


def test_other_long_numbers_are_left_whole(api):
    attributes = {
        "order": "4111111111111112",
        "ratio": 0.4111111111111111,
        "sha": f"abcdef{CARD}ab",
    }
    api.store([payment(attributes=attributes)])
    assert api.payment()["attributes"] == attributes
