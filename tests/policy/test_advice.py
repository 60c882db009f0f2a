import numpy as np
import pytest

from reviewqueue import money
from reviewqueue.policy.advice import Advice, advise
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.policies import propose_change
from tests.support.pages import Pages
from tests.support.payments import learnable


@pytest.fixture
def rows(api):
    rows = [row | {"score": row["risk"]} for row in learnable()]
    api.send(rows, history=True)
    return rows


def cost_a_month(rows, threshold):
    flagged = sum(row["score"] >= threshold for row in rows)
    missed = (
        float(row["amount"]) + 15
        for row in rows
        if row["label"] == "fraud" and row["score"] < threshold
    )
    return 3 * (3 * flagged + sum(missed))


def test_it_opens_with_what_more_capacity_would_save(api, admin, rows):
    assert Pages(admin).get("/threshold").context["advice"].startswith("Keep the threshold")
    best = api.post("policies/preview", {})["threshold"]
    capped = api.post("policies", {"daily_capacity": 15}, 201)["threshold"]

    page = Pages(admin).get("/threshold").context
    now, proposed = ([cell.value for cell in row[1:]] for row in page["summary"].rows)
    assert page["advice"].startswith(
        f"Reviewing {round(proposed[0]) - round(now[0])} more alerts a day would save about $"
    )
    assert float(now[3]) == pytest.approx(cost_a_month(rows, capped))
    assert cost_a_month(rows, best) <= float(proposed[3]) < 1.15 * cost_a_month(rows, best)
    assert "daily_capacity" not in page["advice_link"]


def test_a_threshold_gets_no_credit_for_fitting_its_own_frauds(api, rows):
    api.post("policies", {"objective": "manual", "target": 1.0}, 201)
    present, proposal = propose_change({"objective": "cost"})
    in_sample = cost_a_month(rows, 1.0) - cost_a_month(rows, proposal.choice.threshold)
    assert advise(cutoff_of(present), proposal).saving / 10_000 < np.floor(in_sample)


@pytest.mark.parametrize(
    ("dollars", "sentence"),
    [
        (
            -1400,
            "Keep the threshold as it is. Reviewing 6 more alerts a day looks cheaper "
            "to the model, but would lately have cost about $1,400 more a month, "
            "though that could be luck.",
        ),
        (
            600,
            "Reviewing 6 more alerts a day would save about $600 a month, "
            "though that could be luck.",
        ),
        (-100, "Reviewing 6 more alerts a day would make no clear difference to the total cost."),
    ],
)
def test_an_unsure_difference_is_still_named(rows, admin, monkeypatch, dollars, sentence):
    amounts = (each * money.SCALE for each in (9000, dollars, -1900, 700))
    unsure = Advice(20.4, 25.6, *amounts)
    monkeypatch.setattr("reviewqueue.web.threshold.advice.advise", lambda *_: unsure)
    assert Pages(admin).get("/threshold").context["advice"] == sentence
