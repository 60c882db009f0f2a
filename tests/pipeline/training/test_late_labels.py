"""Training while chargebacks are still coming."""

import numpy as np
import pytest

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.learning import training_set
from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.versions import report_of
from reviewqueue.transactions.models import Decision, Transaction
from reviewqueue.web.parts.formats import percent
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment
from tests.support.shop import chargebacks, day, review, unlabelled

DELAYS = [2, 4, 6, 8, 10]


def weights():
    payments, ids = training_set(Knowledge()), Transaction.objects.in_bulk()
    known = zip(payments.ids.tolist(), payments.labels.known.tolist(), strict=True)
    return {ids[pk].external_id: weight for pk, weight in known}


def scores_over_frauds(api, first_day):
    live = learnable(1000, prefix="t", seed=1, first_day=first_day)
    api.send(unlabelled(live))
    scores = Decision.objects.values_list("score", flat=True)
    return sum(scores) / sum(row["label"] == "fraud" for row in live)


@pytest.mark.parametrize("dated", [True, False])
def test_chargebacks_alone_give_a_calibrated_model_with_no_setting(api, dated):
    rows = learnable(5000)
    api.post("labels", {"labels": chargebacks(rows, delays=DELAYS, until=25, dated=dated)})
    activate(version := train(api, unlabelled(rows)), actor="admin")
    report = report_of(version)
    assert report["rows"]["fit"]["to"] == rows[-1]["occurred_at"]
    assert report["test"]["reported_share"] < 0.7
    in_test = [row for row in rows if row["occurred_at"] >= report["rows"]["test"]["from"]]
    frauds = sum(row["label"] == "fraud" for row in in_test)
    assert report["test"]["tp"] + report["test"]["fn"] == pytest.approx(frauds, rel=0.3)
    assert scores_over_frauds(api, 25) == pytest.approx(1, abs=0.25)


def test_a_list_of_frauds_that_is_complete_is_not_taken_to_be_still_coming(api):
    rows = [row | {"label": row["label"] == "fraud" or None} for row in learnable()]
    activate(train(api, rows), actor="admin")
    assert scores_over_frauds(api, 10) == pytest.approx(1, abs=0.25)


def test_a_fully_labelled_export_trains_whenever_outcomes_are_said_to_be_complete(api):
    api.configure(outcomes_complete_after_days=90)
    policy = activate(train(api), actor="admin")
    assert policy.version.is_calibrated and policy.predicted["held_out"]["recall"]["value"] > 0.7


def test_each_payment_weighs_what_is_known_of_it(api, queue):
    api.decide(queue[0], "fraud")
    api.decide(queue[1], "legitimate")
    ages = {"old": 200, "fortnight": 14, "cancelled": 200, "after the list": -5}
    api.send(
        [payment(id, occurred_at=day(30 - age).isoformat()) for id, age in ages.items()]
        + [payment("charged", occurred_at=day(-185).isoformat())],
        history=True,
    )
    api.set_status("cancelled", "cancelled")
    assert weights()["old"] == 0.05

    Transaction.objects.filter(external_id="seed").delete()
    api.configure(time_zone="Etc/UTC")
    api.label("charged", "fraud", labelled_at=day(-170).isoformat())
    api.label("t3", "fraud", labelled_at=day(30).isoformat())
    found = weights()
    assert [found[id] for id in ("t0", "t1", "t3", "charged", "old")] == pytest.approx([1] * 5)
    assert [found[id] for id in ("t2", "cancelled", "after the list")] == [0, 0, 0.05]
    assert found["fortnight"] == pytest.approx(0.41, abs=0.1)


def test_chargebacks_with_wrong_ids_make_silence_count_for_less(api):
    rows = learnable(3000)
    api.send(unlabelled(rows), history=True)
    labels = chargebacks(rows, delays=[1, 2], until=15)
    labels[::2] = [each | {"id": f"wrong {each['id']}"} for each in labels[::2]]
    api.post("labels", {"labels": labels})
    assert np.median([*weights().values()]) == pytest.approx(0.5, abs=0.15)


def test_a_team_with_no_history_gets_a_model_from_its_verdicts(api, admin):
    first, later = (learnable(2000, prefix=f"{n}-", seed=n, first_day=10 * n) for n in (0, 1))
    api.configure(spot_check_share=0, pattern_check_share=0)
    api.send(unlabelled(first))
    forest = activate(train(api, []), actor="admin")
    threshold = np.quantile(forest.version.score_set.values_list("value", flat=True), 0.92)
    api.post("policies", {"objective": "manual", "target": threshold}, 201)
    api.send([])
    review(api, first)

    policy = activate(version := train(api, []), actor="admin")
    assert (version.is_calibrated, policy.rule, policy.objective) == (True, "saving", "cost")
    assert report_of(version)["test"]["recall"] is None
    assert "What it misses cannot be measured yet" in Pages(admin).get("/models/v2").text

    api.send(unlabelled(later))
    flagged = set(Decision.objects.filter(flagged=True).values_list("transaction__external_id"))
    is_flagged, is_fraud = np.array(
        [((row["id"],) in flagged, row["label"] == "fraud") for row in later]
    ).T
    assert is_flagged[is_fraud].mean() > 0.7 and is_flagged[~is_fraud].mean() < 0.3


def test_the_delay_tab_gives_the_teams_own_curve(api, viewer):
    api.send(learnable(200, prefix="labelled", first_day=-1), history=True)
    assert "No chargeback matches a payment yet" in Pages(viewer).get("/outcomes?view=delay").text
    rows = learnable(6000)
    api.send(unlabelled(rows), history=True)
    api.post("labels", {"labels": chargebacks(rows, delays=DELAYS, until=30)})
    page = Pages(viewer).get("/outcomes?view=delay")
    assert (page.context["half"], page.context["is_own"]) == (pytest.approx(7, abs=1), True)
    assert Pages(viewer).download("/outcomes?view=delay&csv=delay")[7]["Yours"] == percent(
        page.context["chart"].series[0].y[7]
    )


def test_stray_fraud_verdicts_on_low_scores_count_for_less_until_a_chargeback_agrees(api, admin):
    api.configure(spot_check_share=0, pattern_check_share=0, hold_after_fraud_days=None)
    activate(train(api), actor="admin")
    api.post("policies", {"objective": "manual", "target": 0, "rule": "score"}, 201)
    live = learnable(240, prefix="t", seed=1, first_day=10)
    api.send(unlabelled(live))
    good = [row for row in live if row["label"] != "fraud"]
    mistaken = {row["id"] for row in good[::16]}
    review(api, [row | {"label": "fraud"} if row["id"] in mistaken else row for row in live])
    api.label(charged_back := mistaken.pop(), "fraud")

    payments, ids = training_set(Knowledge()), Transaction.objects.in_bulk()
    names = [ids[pk].external_id for pk in payments.ids.tolist()]
    belief = dict(zip(names, payments.labels.belief, strict=True))
    assert np.median([belief[each] for each in mistaken]) < 0.5 and belief[charged_back] == 1
    frauds = {row["id"] for row in live if row["label"] == "fraud"}
    assert sum(belief[each] for each in frauds | mistaken) == pytest.approx(len(frauds), rel=0.3)
    train(api, [])
    assert "fraud verdicts look like mistakes" in Pages(admin).get("/models/v2").text
