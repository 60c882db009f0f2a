"""Gaps, and what they do to a column of whole numbers."""

import math

import pandas as pd
import pytest

from reviewqueue.transactions.cards import reduce_card
from reviewqueue.transactions.models import Label, Transaction
from tests.support.payments import as_csv, payment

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


@pytest.mark.parametrize("gap", ["NA", "\\N", "NULL", "#N/A", "NaN"])
def test_other_programs_gaps_give_the_clean_files_result(api, gap):
    def payments(gap):
        optional = dict.fromkeys(("currency", "status", "label", "labelled_at", "score"), gap)
        return as_csv([payment("a", card=gap, **optional), payment("b", amount=gap)])

    first = api.store(payments(gap))
    assert (first["accepted"], [each["field"] for each in first["errors"]]) == (1, ["amount"])
    assert api.store(payments(""))["duplicates"] == 1
    assert api.payment("a")["label"] is None

    outcome = {"id": "a", "label": "fraud", "source": "chargeback", "labelled_at": gap}
    assert api.post("labels", {"labels": [outcome | {"reason": gap}]})["accepted"] == 1
    assert api.payment("a")["label"] == "fraud"

    unlabelled = [outcome | {"label": gap, "reason": reason} for reason in ("fraudulent", gap)]
    reply = api.post("labels", {"labels": unlabelled})
    assert [(each["row"], each["code"]) for each in reply["errors"]] == [(2, "required")]
    assert api.payment("a")["label"] == "fraud"


def test_a_gap_beside_a_reason_retracts_nothing_in_json(api):
    api.store([payment("a", label="fraud"), payment("b"), payment("c")])
    frame = pd.DataFrame(
        {"id": ["a", "b", "c"], "label": [None, None, 1], "reason": [13.1, 4837, None]}
    )
    reply = api.post("labels", frame.to_json(orient="records"))
    assert (reply["accepted"], reply["disputes"], reply["retractions"]) == (3, 1, 0)
    assert [api.payment(id)["label"] for id in "abc"] == ["fraud"] * 3


@pytest.mark.parametrize("route", ["batches", "labels"])
@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["f", "t", "\\N"], ["legitimate", "fraud"]),
        (["f", "l"], []),
        (["f", "f"], []),
        (["f", "t", "legit"], ["legitimate"]),
    ],
)
def test_t_and_f_are_read_only_where_f_cannot_stand_for_fraud(api, route, cells, labels):
    body = as_csv([payment(f"t{at}", label=cell) for at, cell in enumerate(cells)])
    api.post(route, body, 202 if route == "batches" else 200, content_type="text/csv")
    assert list(Label.objects.order_by("external_id").values_list("value", flat=True)) == labels
