from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.alerts import claims
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.alerts.spot_checks import SpotCheckQuota, draw_spot_checks, store_sample
from reviewqueue.pipeline.activation import activate
from reviewqueue.transactions.models import Decision
from reviewqueue.transactions.organisation import change_organisation
from tests.support.figures import forget_rollups
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment

LOW = [number / 1000 for number in range(400)]


def spot_checks():
    return list(Alert.objects.filter(is_spot_check=True).select_related("transaction__decision"))


@pytest.fixture
def drawn(api):
    api.flag_from(0.5)
    batch = api.send_scores([0.9] * 100 + LOW)
    assert (batch["alerts"], batch["spot_checks"]) == (100, 5)
    return spot_checks()


def test_one_is_drawn_from_each_band_and_every_probability_is_recorded(drawn):
    assert sorted(each.transaction.decision.band for each in drawn) == [0, 1, 2, 3, 4]
    probabilities = Decision.objects.filter(flagged=False).values_list(
        "draw_probability", flat=True
    )
    assert sum(probabilities) == pytest.approx(5)
    assert not Decision.objects.filter(flagged=True).exclude(draw_probability=None).exists()


def test_the_budget_carries_over_between_batches_and_is_never_overspent(api):
    api.flag_from(0.5)
    for number in range(4):
        assert spot_checks() == []
        api.send_scores([0.9] * 5 + [0.1, 0.2], prefix=f"{number}-")
    assert len(spot_checks()) == 1
    assert not Decision.objects.filter(flagged=False, draw_probability=None).exists()


def test_a_budget_of_nothing_draws_none(api):
    change_review_settings(spot_check_share=0, actor="admin")
    api.flag_from(0.5)
    assert api.send_scores([0.9] * 100 + LOW)["spot_checks"] == 0


def test_a_refund_or_a_decline_is_never_drawn(api):
    api.flag_from(0.5)
    stopped = [payment("a", score=0.1, status="declined"), payment("b", score=0.1, amount="-5")]
    assert (
        api.send([*stopped, *(payment(f"t{n}", score=0.9) for n in range(40))])["spot_checks"] == 0
    )


def test_it_holds_nothing_and_is_not_marked_until_decided(api, drawn, analyst_pages):
    alert, id = drawn[0], drawn[0].transaction.external_id
    assert api.payment(id)["decision"] == "approve"
    assert api.payment(id)["alert"]["spot_check"] is None
    for path in (f"/alerts/{alert.pk}", f"/?q={id}"):
        assert "pot check" not in analyst_pages.get(path).text
        assert "threshold is" not in analyst_pages.get(path).text
    assert (
        f"/alerts/{alert.pk}"
        not in analyst_pages.get("/dashboard/payments?flagged=False&low=0").text
    )

    assert api.decide(alert.pk, "fraud")["spot_check"] is True
    assert api.payment(id)["decision"] == "reject"
    assert "drawn at random, 1 in" in analyst_pages.get(f"/alerts/{alert.pk}").text


def test_a_models_spot_checks_come_with_reasons_like_any_alert(api):
    activate(train(api), actor="admin")
    change_review_settings(spot_check_share=0.5, actor="admin")
    api.send(learnable(400, prefix="t", seed=1, first_day=10, labelled=False))
    assert any(each.reasons for each in spot_checks())


def test_under_a_backlog_they_are_mixed_into_review_next(api, drawn, monkeypatch):
    monkeypatch.setattr(claims, "SPOT_CHECK_TURNS", 1)
    first = api.post("alerts/next")
    assert first["score"] == 0.9
    api.decide(first["id"], "fraud")

    Alert.objects.update(raised_at=timezone.now() - timedelta(hours=2))
    assert api.post("alerts/next")["id"] == min(each.pk for each in drawn)


def test_a_few_answered_checks_give_no_recall(api, drawn, admin):
    Pages(admin).post(
        "/alerts/verdict",
        verdict="fraud",
        alerts=[each.as_seen for each in Alert.objects.filter(is_spot_check=False)],
    )
    assert 0.8 < api.get("metrics", threshold=0.39)["precision"]["low"] < 0.9
    assert api.get("metrics")["recall"]["low"] is None
    for each in drawn:
        api.decide(each.pk, "fraud" if each.transaction.decision.band == 2 else "legitimate")

    recall = api.get("metrics")["recall"]
    assert (recall["value"], "needs chargebacks" in recall["missing"]) == (None, True)


def test_an_expired_spot_check_was_never_held_so_its_silence_counts(api, drawn):
    Alert.objects.update(status="expired")
    forget_rollups()
    api.charge_back_old_payments("2020-01-02", "2026-06-01", paid="2020-01-01")
    change_organisation(outcomes_complete_after_days=30, actor="admin")
    metrics = api.get("metrics", **{"from": "2026-01-01"})
    assert (metrics["tn"], metrics["unknown"], metrics["unknown_flagged"]) == (400, 100, 100)


def test_the_reviewed_top_of_an_expired_queue_chooses_no_threshold(api, drawn):
    for alert in api.get("alerts", limit=10)["results"]:
        api.decide(alert["id"], "fraud")
    Alert.objects.filter(status="open").update(status="expired")
    forget_rollups()
    api.charge_back_old_payments("2020-01-02", "2026-06-01", paid="2020-01-01")
    change_organisation(outcomes_complete_after_days=30, actor="admin")
    assert api.post("policies/preview", {})["proposed"]["chosen_on"] is None


@pytest.mark.parametrize("meanwhile", ["another draw", "a drawn payment is refunded"])
def test_a_draw_that_no_longer_fits_is_not_stored(api, meanwhile):
    change_review_settings(spot_check_share=0, actor="admin")
    api.flag_from(0.5)
    api.send_scores(LOW)
    first, *_, last = Decision.objects.order_by("pk").values_list("pk", flat=True)
    sample = draw_spot_checks(SpotCheckQuota(first, last, 5))
    if meanwhile == "another draw":
        assert store_sample(draw_spot_checks(SpotCheckQuota(last, last, 1)), {})
    else:
        api.set_status(f"t{sample.draw.drawn[0]}", "refunded")
    before = spot_checks()
    assert not store_sample(sample, {})
    assert spot_checks() == before
    assert store_sample(draw_spot_checks(SpotCheckQuota(first, last, 5)), {})
    assert len(spot_checks()) == len(before) + 5
