"""Gaps, and what they do to a column of whole numbers."""

import math

import pandas as pd

from reviewqueue.transactions.cards import reduce_card
from reviewqueue.transactions.models import Transaction
from tests.support.payments import payment

CARD = "4111111111111111"


def test_nan_is_a_gap_wherever_it_stands(api):
    def row(id, gap):
        return payment(id, customer=gap, label=gap) | {"attributes": {"shop": gap, "age": 3}}

    assert api.store([row("a", math.nan)])["accepted"] == 1
    assert api.store([row("a", None)])["duplicates"] == 1
    assert api.store([payment("c") | {"attributes": math.nan}])["accepted"] == 1
    assert api.post("score", row("b", math.nan), 202)["attributes"] == {"age": 3}


def test_nan_retracts_no_label(api):
    api.store([payment()])
    api.label("t1", "fraud")
    assert api.label("t1", math.nan)["rejected"] == 1
    assert api.payment()["label"] == "fraud"


def test_a_customer_is_the_same_one_beside_a_gap(api):
    frame = pd.DataFrame([payment("a", customer=17), payment("b", customer=None)])
    api.send(frame.to_csv(index=False), history=True)
    api.send([payment("c", customer=17), payment("d", customer="17.00")], history=True)
    api.store([payment("e", customer=float(CARD))])
    customers = Transaction.objects.order_by("pk").values_list("customer", flat=True)
    assert list(customers) == ["17", "", "17", "17.00", reduce_card(CARD).hash]
    assert api.post("erasures", {"value": "17.0"})["payments"] == 2
