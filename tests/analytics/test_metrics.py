import pytest

from tests.support.payments import payment

F, L = "fraud", "legitimate"


def cells(metrics):
    return tuple(metrics[name] for name in ("tp", "fp", "fn", "tn", "unknown"))


def values(metrics):
    return tuple(metrics[name]["value"] for name in ("precision", "recall", "f1"))


@pytest.mark.parametrize("history", [False, True])
def test_the_worked_example_comes_back_exactly(api, history):
    scores = [0.08] * 400 + [0.01] * 9600
    api.send_scores(scores, [F] * 70 + [L] * 330 + [F] * 30 + [L] * 9570, history=history)

    high = api.get("metrics", threshold=0.5)
    assert (cells(high), values(high)) == ((0, 0, 100, 9900, 0), (None, 0, 0))
    low = api.get("metrics", threshold=0.08)
    assert (cells(low), values(low)) == ((70, 330, 30, 9570, 0), (0.175, 0.7, 0.28))
    assert (low["recall"]["low"], low["recall"]["high"]) == pytest.approx((0.604, 0.781), abs=1e-3)


def test_unreviewed_is_unknown_and_verdicts_alone_give_no_recall(api, queue):
    assert values(api.get("metrics")) == (None, None, None)
    api.decide(queue[0], F)
    api.decide(queue[1], L)
    api.decide(queue[2], "unsure")
    metrics = api.get("metrics")
    assert (cells(metrics), values(metrics)) == ((1, 1, 0, 0, 5), (None, None, None))
    for alert in queue[2:]:
        api.decide(alert, L)
    assert values(api.get("metrics")) == (0.2, None, None)


@pytest.mark.parametrize("reviewed", [5, 19])
def test_the_top_of_an_unfinished_queue_does_not_pass_for_all_of_it(api, reviewed):
    api.flag_from(0.5)
    api.send_scores([0.9] * 5 + [0.6] * 15)
    for alert in api.get("alerts", limit=reviewed)["results"]:
        api.decide(alert["id"], F if alert["score"] == 0.9 else L)

    precision = api.get("metrics")["precision"]
    assert precision["low"] <= 0.25 < precision["high"] and precision["count"] == reviewed
    assert precision["value"] == (None if reviewed == 5 else pytest.approx(0.25, abs=0.01))


def test_verdicts_say_nothing_about_a_threshold_below_the_alerts(api, queue):
    for alert in queue:
        api.decide(alert, F)
    assert api.get("metrics", threshold=0.2)["precision"]["value"] == 1
    assert api.get("metrics", threshold=0.1)["precision"]["value"] is None


def test_labelled_history_cannot_hide_that_live_alerts_are_worse(api):
    api.flag_from(0.5)
    api.send_scores([0.9] * 20, [F] * 20, prefix="h", history=True)
    api.send_scores([0.9] * 75)
    assert api.get("metrics")["precision"]["value"] is None
    for alert in api.get("alerts", limit=60)["results"]:
        api.decide(alert["id"], L)
    assert api.get("metrics")["precision"]["value"] == pytest.approx(20 / 95, abs=0.01)


def test_chargebacks_alone_do_not_make_precision_or_recall_perfect(api, queue):
    api.label("t0", F)
    metrics = api.get("metrics")
    assert (metrics["tp"], values(metrics)) == (1, (None, None, None))


def test_historys_recall_does_not_stand_for_live_days_with_no_chargebacks(api):
    api.flag_from(0.5)
    api.send_scores([0.9, 0.1, 0.1] * 10, [F, F, L] * 10, prefix="h", history=True)
    api.send_scores([0.9] * 18 + [0.1] * 10)
    for alert in api.get("alerts")["results"]:
        api.decide(alert["id"], F)
    metrics = api.get("metrics")
    assert (metrics["tp"], metrics["recall"]["value"]) == (28, None)


def test_a_period_includes_its_start_and_not_its_end(api):
    api.send([payment(day, occurred_at=f"2026-03-0{day}", score=1, label=F) for day in "123"])
    assert api.get("metrics", **{"from": "2026-03-02", "to": "2026-03-03"})["tp"] == 1


def test_with_no_model_everything_is_undefined(api):
    metrics = api.get("metrics", threshold=0.5)
    assert (cells(metrics), values(metrics)) == ((0, 0, 0, 0, 0), (None, None, None))


@pytest.mark.parametrize(
    "query",
    [
        {"threshold": "nan"},
        {"threshold": "x"},
        {"from": "soon"},
        {"from": "2026-03-01", "to": "2026-03-01"},
    ],
)
def test_a_bad_query_is_named(api, query):
    assert api.get("metrics", 422, **query)["errors"][0]["field"] in query


def test_the_dashboard_words_an_undefined_figure_and_shows_any_threshold(queue, viewer, client):
    client.force_login(viewer)
    assert client.get("/dashboard").text.count(">Not known<") == 2
    assert client.get("/dashboard?threshold=0.8").context["counts"].unknown_flagged == 2
    assert "Enter a number" in client.get("/dashboard?threshold=x").text


def test_cancelling_or_refunding_fraud_does_not_take_it_out_of_the_figures(api):
    api.flag_from(0.5)
    api.send_scores([0.9, 0.1, 0.1], [F, F, L])
    api.send([payment("t0", status="cancelled"), payment("t1", status="refunded")])
    assert cells(api.get("metrics"))[:4] == (1, 0, 1, 1)


def test_imported_labels_for_the_alerts_alone_give_no_recall(api):
    api.flag_from(0.5)
    api.send_scores([0.9, 0.9] + [0.1] * 98, [F, L] + [None] * 98)
    assert api.get("metrics")["recall"]["value"] is None


def test_chargebacks_on_unreviewed_alerts_do_not_lift_precision(api, queue):
    api.decide(queue[0], L)
    for id in ("t1", "t2", "t3"):
        api.label(id, F)
    precision = api.get("metrics")["precision"]
    assert precision["low"] < 0.3 < 3 / 5 <= precision["value"] < 3 / 4 < precision["high"]


def test_a_lower_threshold_does_not_rewrite_what_was_really_alerted(api, queue, admin, client):
    for id in ("t0", "t5"):
        api.label(id, F)
    api.post("policies", {"target": 0.05}, 201)
    client.force_login(admin)
    assert "1 missed fraud is known so far" in client.get("/dashboard").text


def test_one_labelled_payment_on_a_day_of_its_own_does_not_speak_for_a_backlog(api):
    api.flag_from(0.5)
    api.send_scores([0.9] * 30 + [0.1] * 30)
    for alert in api.get("alerts")["results"][:8]:
        api.decide(alert["id"], "fraud")
    api.send([payment("lone", score=0.9, occurred_at="2026-02-01")])
    api.label("lone", "fraud")
    metrics = api.get("metrics")
    assert metrics["precision"]["low"] < 0.7 and metrics["precision"]["value"] < 0.96
    assert values(metrics)[1:] == (None, None)
