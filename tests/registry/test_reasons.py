import re
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.columns import stored_columns
from reviewqueue.transactions.entity_types import noun_for
from reviewqueue.transactions.models import Transaction
from scoring.features.history import Entity, Frauds, Payments
from scoring.features.history_columns import history_columns
from scoring.features.inputs import Input
from scoring.features.timeline import DAY, HOUR
from scoring.models import wording
from scoring.models.explanations import explain
from scoring.models.model import Model
from tests.support.models import train
from tests.support.payments import START, payment


class Linear:
    def __init__(self, weights):
        self._weights = np.array(weights)

    def predict_proba(self, matrix):
        fraud = 1 / (1 + np.exp(-np.nan_to_num(matrix, nan=1).clip(-5, 5) @ self._weights))
        return np.column_stack([1 - fraud, fraud])


def test_for_an_additive_model_the_pushes_are_exact():
    model = Model(
        [Input("a", usual=1), Input("b", usual=0), Input("c", usual=2)], Linear([2, -1, 1]), None
    )
    pushes = explain(model, np.array([[3.0, 1, 2], [1, 0, 0]])).pushes
    assert pushes == pytest.approx(np.array([[4, -1, 0], [0, 0, -2]]))


def test_an_alert_names_what_raised_its_score_and_what_is_usual(api, viewer, client):
    activate(train(api), actor="admin")
    api.send([payment("a", risk=4.5, channel="web"), payment("b", risk=2, channel="phone")])
    first, second = ([each["text"] for each in api.payment(id)["alert"]["reasons"]] for id in "ab")
    assert re.fullmatch(r"Risk is 4\.5; usually about -?0\.\d+", first[0])
    assert not any("Channel" in text for text in first)
    assert any(re.fullmatch(r"Channel: phone \(\d+% of good payments\)", each) for each in second)
    client.force_login(viewer)
    assert first[0] in client.get("/").text


@pytest.mark.parametrize(
    ("value", "has_shares", "text"),
    [
        ("yes", True, "Abroad: yes (4% of good payments)"),
        ("partly", True, "Abroad: partly (under 1% of good payments)"),
        ("unheard of", True, "Abroad: unheard of (a rare value)"),
        (None, True, "Abroad: missing (6% of good payments)"),
        (7995, True, "Abroad: 7995 (a rare value)"),
        (7995.0, True, "Abroad: 7995 (a rare value)"),
        ("yes", False, "Abroad is yes; most often no"),
    ],
)
def test_a_category_is_told_with_its_share_if_the_model_stored_one(value, has_shares, text):
    good = np.repeat([0, 2, np.nan], [90, 4, 6])
    abroad = Input("abroad", ("no", "partly", "yes")).with_norms(good)
    model = Model([abroad if has_shares else replace(abroad, shares=())], Linear([1]), None)
    [[reason]] = wording.reasons(model, pd.DataFrame({"abroad": [value]}), str, noun_for)
    assert reason["text"] == text


def test_a_burst_is_told_against_the_customers_own_habit(api):
    def paid(id, customer, at, label):
        return payment(id, customer=customer, occurred_at=(START + at).isoformat(), label=label)

    def burst(name, customer, start, label):
        return [
            paid(f"{name}-{n}", customer, start + timedelta(minutes=7 * n), label) for n in range(8)
        ]

    rows = [
        paid(f"h{day}-{who}", f"c{who}", timedelta(days=day, minutes=13 * who), "legitimate")
        for day in range(20)
        for who in range(60)
    ]
    for day in range(20):
        rows += burst(f"f{day}", f"c{day}", timedelta(days=day, hours=15), "fraud")
    activate(train(api, rows), actor="admin")
    api.send(burst("t", "c59", timedelta(days=19, hours=15), None))
    top = api.payment("t-7")["alert"]["reasons"][0]["text"]
    assert top == "This customer's last payment was 7 minutes earlier; usually 1 day"

    columns = stored_columns(Transaction.objects.filter(external_id="t-7"), {"customer"})
    model = Model([Input("Customer: payments_1h", usual=0)], Linear([1]), None)
    ((reason,),) = wording.reasons(model, columns, str, noun_for)
    assert (
        reason["text"] == "7 earlier payments for this customer in the last hour; usually 1 a day"
    )


@pytest.mark.parametrize("usual", [0.0, 2.5, np.nan])
def test_every_history_feature_has_words_for_every_kind_of_payment(usual):
    times = np.array([0, 9 * DAY, 10 * DAY, 10 * DAY + HOUR, 12 * DAY, 12 * DAY]) + 100 * DAY
    codes = np.array([1, 1, 1, 1, 2, 0])
    past = Payments(
        times, np.array([5, 0, 90, 7, 5, 5]), {"ip": codes, "bin": codes, "card": codes}
    )
    labels = Frauds(past.at([1, 2]), times[1:3] + 1, times[1:3] + 99 * DAY)
    entities = [Entity(name, name, counts_cards=True) for name in ("ip", "bin")]
    columns = pd.DataFrame(
        history_columns(past, lambda entity: (past, labels), entities, unit=1)
    ).assign(Amount=past.amounts)
    assert len(columns) == 6 and len(columns.columns) > 10
    for name in columns.columns.drop("Amount"):
        assert "_" not in wording.title(name, noun_for)
        for row in columns.to_dict("records"):
            _, text = wording._reason(Input(name, usual=usual), 0, row, "${:.2f}".format, noun_for)
            assert "; " in text or text.endswith(", unlike most")
            assert "unlike most" not in text or usual > 0
            assert not re.search(r"\bnan\b|inf\b|_", text), text
