from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewqueue.alerts import holds, reranking
from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.models import Alert, SecondReview, Verdict
from reviewqueue.alerts.reranking import ENDED, rerank_alerts
from reviewqueue.alerts.second_reviews import open_to
from reviewqueue.events.models import Event
from reviewqueue.pipeline.activation import activate
from tests.support.api import Api, run_jobs
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment

THIEF = {"card": "tok_thief", "device": "phone-1", "email": "thief@example.com"}
CARD, DEVICE = {"card": THIEF["card"]}, {"device": THIEF["device"]}


def ago(days):
    return (timezone.now() - timedelta(days)).isoformat()


def order(id, score=0.01, days_ago=0, **fields):
    return payment(id, score=score, occurred_at=ago(days_ago)) | fields


def crowd(name, count, **fields):
    return [order(f"{name}{n}", card=f"tok_{name}{n}", **DEVICE | fields) for n in range(count)]


def sweep():
    run_jobs()
    rerank_alerts()


class Shop:
    def __init__(self, api):
        self.api, self.count = api, 0

    def pay(self, score=0.01, **fields):
        self.count += 1
        return self.api.post("score", order(f"p{self.count}", score, **fields))

    def holds(self, **fields):
        return self.pay(**fields)["decision"] == "hold"

    def decide(self, verdict, **fields):
        paid = self.pay(0.9, **fields)
        self.api.decide(paid["alert"]["id"], verdict)
        return paid

    def queue(self):
        return [each["transaction"]["id"] for each in self.api.get("alerts")["results"]]

    def reasons(self, id):
        return [each["text"] for each in self.api.payment(id)["alert"]["reasons"]]


@pytest.fixture(params=["from the payments", "from the frauds"])
def either_way(request, monkeypatch):
    if request.param == "from the frauds":
        monkeypatch.setattr(holds, "MANY_PAYMENTS", 1)


@pytest.fixture
def shop(api):
    api.flag_from(0.5)
    api.configure(spot_check_share=0, second_review_share=0)
    return Shop(api)


def test_forty_new_orders_after_a_rejection_are_all_held(api, shop, either_way):
    shop.decide("fraud", ip="203.0.113.9", **THIEF)
    rows = [order(f"n{n}", customer=f"new-{n}", ip="203.0.113.9", **THIEF) for n in range(40)]
    api.send(rows[:30])
    replies = [api.post("score", row) for row in rows[30:]]
    assert {api.payment(row["id"])["decision"] for row in rows} == {"hold"}
    today = timezone.now()
    said = f"Same card, device and email as a payment confirmed as fraud on {today:%-d %b %Y}"
    assert replies[0]["reasons"][0]["text"] == shop.reasons("n0")[0] == said
    assert api.said("n0") == [("hold", "scored")]


def test_a_card_a_device_or_an_email_is_enough_and_an_ip_address_is_not(shop, either_way):
    shop.decide("fraud", ip="203.0.113.9", customer="ann", **THIEF)
    for entity, value in THIEF.items():
        assert shop.pay(**{entity: value})["reasons"][0]["text"].startswith(f"Same {entity} as")
    assert not shop.holds(ip="203.0.113.9", customer="ann", card="tok_other")
    assert shop.pay(amount="-5", **THIEF)["alert"] is None


def test_a_trained_model_is_overruled_and_its_expected_loss_stays_its_own(api, admin):
    api.send(learnable(600), history=True)
    activate(train(api), actor="admin")
    api.send([payment("stolen", label="fraud", **CARD)], history=True)
    honest = {"risk": -2, "channel": "web", "occurred_at": "2026-03-05T12:00:00Z"}
    assert api.post("score", payment("a", **honest))["decision"] == "approve"
    held = api.post("score", payment("b", **honest, **CARD))
    assert held["reasons"][0]["text"] == (
        "Same card as a payment of 1 Mar 2026 that was confirmed as fraud"
    )
    loss = Alert.objects.get(transaction__external_id="b").expected_loss
    assert loss == pytest.approx(held["score"] * (100 + 15) * 10_000, abs=1)
    assert 0 < loss < 10 * 10_000


def test_a_hold_lasts_a_month_from_when_the_fraud_became_known(api, shop, either_way):
    paid = shop.pay(days_ago=50, **CARD)
    api.label(paid["id"], "fraud")
    for days, is_held in ((29.9, True), (30.1, False)):
        with time_machine.travel(timezone.now() + timedelta(days)):
            assert shop.holds(**CARD) == is_held


def test_a_chargeback_on_a_fraud_that_was_known_does_not_start_the_month_again(api, shop):
    fraud = shop.decide("fraud", **CARD)
    with time_machine.travel(timezone.now() + timedelta(40)):
        api.label(fraud["id"], "fraud")
        assert not shop.holds(**CARD)


def test_loading_old_frauds_holds_only_the_recent(api, shop, either_way):
    rows = {
        "labelled long ago": {"days_ago": 45, "label": "fraud"},
        "labelled lately": {"days_ago": 5, "label": "fraud"},
        "dated lately": {"days_ago": 80, "label": "fraud", "labelled_at": ago(3)},
        "charged back long ago": {"days_ago": 80},
        "charged back with no date": {"days_ago": 400},
    }
    api.send([order(id, device=id, **fields) for id, fields in rows.items()], history=True)
    api.label("charged back long ago", "fraud", labelled_at=ago(40))
    api.label("charged back with no date", "fraud")
    assert [id for id in rows if shop.holds(device=id)] == ["labelled lately", "dated lately"]


def test_replayed_payments_are_held_for_a_month_of_their_own_dates(api, shop, either_way):
    shop.decide("fraud", days_ago=300, **CARD)
    assert [shop.holds(days_ago=days, **CARD) for days in (290, 260, 0)] == [True, False, True]
    api.label(shop.pay(days_ago=300, **DEVICE)["id"], "fraud", labelled_at=ago(250))
    assert [shop.holds(days_ago=days, **DEVICE) for days in (230, 210, 0)] == [True, False, False]


def test_a_report_that_comes_before_its_payment_counts_once_that_has_come(api, shop, either_way):
    waiting = shop.pay(0.6, **CARD)["id"]
    api.label("early", "fraud", source="customer")
    api.send([order("early", **CARD)], history=True)
    sweep()
    assert shop.reasons(waiting)[0].startswith("Same card")
    assert shop.holds(**CARD)


@pytest.mark.parametrize("ending", ["retraction", "reason", "withdrawal", "erasure", "setting"])
def test_a_hold_ends_with_its_fraud_and_the_alert_falls_back(api, shop, ending, either_way):
    batch = api.send([order("stolen", customer="ann", **CARD)], history=True)
    high, low = shop.pay(0.9)["id"], shop.pay(0.6, **CARD)["id"]
    api.label("stolen", None, reason="10.4")
    assert shop.queue() == [low, high]
    {
        "retraction": lambda: api.retract("stolen"),
        "reason": lambda: (api.configure(outcome_reasons={"10.4": False}), sweep()),
        "withdrawal": lambda: (api.post(f"batches/{batch['id']}/withdraw", None, 202), sweep()),
        "erasure": lambda: api.post("erasures", {"value": "ann"}),
        "setting": lambda: api.configure(hold_after_fraud_days=None),
    }[ending]()
    assert (shop.queue(), shop.reasons(low)) == ([high, low], [])
    assert not shop.holds(**CARD)


def test_open_alerts_rise_with_a_verdict_and_fall_back_with_its_undoing(shop, analyst_pages):
    high, low = shop.pay(0.9)["id"], shop.pay(0.6, **DEVICE)
    fraud = shop.pay(0.8, **THIEF)
    analyst_pages.decide(fraud["alert"]["id"], "fraud")
    larger = shop.pay(amount="500", **CARD)["id"]
    assert shop.queue() == [larger, low["id"], high]
    analyst_pages.undo()
    assert shop.queue() == [high, fraud["id"], low["id"], larger]
    assert shop.reasons(larger) == [ENDED]
    assert not shop.holds(**THIEF)
    events = Event.objects.filter(subject=f"alert:{low['alert']['id']}").order_by("pk")
    moves = [each.action for each in events.exclude(action="alert.claimed")]
    assert moves == ["alert.raised", "alert.rose", "alert.fell_back"]


def test_a_verdict_moves_only_so_many_alerts_and_the_sweep_moves_the_rest(api, shop, monkeypatch):
    monkeypatch.setattr(reranking, "MOVED_INLINE", 2)
    api.send([order(f"n{n}", 0.9, **CARD) for n in range(5)])
    shop.decide("fraud", **CARD)
    risen = Alert.objects.filter(fraud_id__isnull=False)
    assert risen.count() == 2
    sweep()
    assert risen.count() == 5


def test_retracting_what_overturned_a_fraud_brings_its_hold_back(api, shop, either_way):
    fraud = shop.decide("fraud", **CARD)["id"]
    api.label(fraud, "legitimate", source="import")
    assert not shop.holds(**CARD)
    api.retract(fraud)
    assert shop.holds(**CARD)


def test_a_correction_ends_a_hold(shop, analyst_pages):
    alert = shop.pay(0.9, **CARD)["alert"]["id"]
    analyst_pages.decide(alert, "fraud")
    analyst_pages.decide(alert, "unsure")
    assert not shop.holds(**CARD)


def test_clearing_a_payment_ends_only_its_own_links_until_undone_or_a_new_fraud(
    shop, analyst_pages
):
    shop.decide("fraud", **THIEF)
    owners = shop.pay(device="laptop-2", **CARD)["alert"]["id"]
    analyst_pages.decide(owners, "legitimate")
    assert (shop.holds(**CARD), shop.holds(**DEVICE)) == (False, True)
    analyst_pages.undo()
    assert shop.holds(**CARD)
    analyst_pages.decide(owners, "legitimate")
    shop.decide("fraud", **CARD)
    assert shop.holds(**CARD)


def test_only_an_analyst_who_could_have_known_of_the_fraud_clears_it(api, shop):
    stolen = shop.pay(days_ago=9, **CARD)["id"]
    shop.decide("legitimate", **CARD)
    api.label(stolen, "fraud", labelled_at=ago(2))
    api.label(shop.pay(**CARD)["id"], "legitimate", source="customer")
    assert shop.holds(**CARD)


def test_a_value_that_links_nobody_holds_nobody(shop, either_way):
    nobody = {"device": "unknown", "email": "noreply@example.com"}
    shop.decide("fraud", **nobody)
    assert not shop.holds(**nobody)


@pytest.mark.parametrize("customers", [25, 250])
def test_a_till_is_not_held_though_the_frauds_card_is(api, shop, customers):
    api.send(crowd("before", customers, days_ago=8))
    shop.decide("fraud", **THIEF)
    assert api.send(crowd("after", customers))["alerts"] == 0
    assert (shop.holds(**DEVICE), shop.holds(**CARD)) == (False, True)


@pytest.mark.parametrize("orders", [25, 250])
def test_card_testing_does_not_pass_for_a_till(api, shop, orders):
    api.send(crowd("test", orders, days_ago=6))
    api.label("test0", "fraud")
    assert shop.holds(**DEVICE)
    with time_machine.travel(timezone.now() + timedelta(20)):
        assert shop.holds(**DEVICE)


def test_a_new_till_is_known_by_its_legitimate_labels(api, shop):
    api.send(crowd("honest", 25, label="legitimate"), history=True)
    shop.decide("fraud", **THIEF)
    assert not shop.holds(**DEVICE)


def test_a_fraud_in_a_tills_first_week_does_not_count_against_it_for_good(api, shop):
    first = order("first", days_ago=90, label="fraud", **DEVICE)
    api.send([first, *crowd("honest", 25, days_ago=91)[:1], *crowd("later", 25, days_ago=40)])
    shop.decide("fraud", **THIEF)
    assert not shop.holds(**DEVICE)


@pytest.mark.parametrize("named_by", [None, "customer", "email"])
def test_a_card_is_shared_only_if_its_payments_name_different_people(api, shop, named_by):
    names = [{named_by: f"p{n}@shop.com"} if named_by else {} for n in range(25)]
    rows = [order(f"h{n}", days_ago=n + 8, **CARD | name) for n, name in enumerate(names)]
    api.send(rows, history=True)
    shop.decide("fraud", **CARD)
    assert shop.holds(**CARD) == (named_by is None)


def test_a_rings_device_is_held_however_many_accounts_it_opens(api, shop):
    def ring(name, count):
        ids = [f"{name}{n}" for n in range(count)]
        return [order(id, customer=id, card=f"tok_{id}", **DEVICE) for id in ids]

    api.send(ring("early", 30))
    for number in range(6):
        api.label(f"early{number}", "fraud")
    assert api.send(ring("late", 250))["alerts"] == 250
    assert shop.holds(**DEVICE)


def test_one_customers_many_payments_do_not_make_a_device_shared(api, shop):
    api.send([order(f"h{n}", customer="ann", **DEVICE) for n in range(120)], history=True)
    shop.decide("fraud", **DEVICE)
    assert shop.holds(**DEVICE)


def test_a_hold_outweighs_a_rule_that_allows(api, shop):
    api.add_rule("amount <= 5", "allow")
    assert not shop.holds(score=0.9, amount="3", **DEVICE)
    shop.decide("fraud", **CARD)
    assert shop.holds(amount="3", **CARD)


def test_a_new_policy_clears_no_alert_that_a_fraud_holds(api, shop):
    shop.pay(0.6)
    linked = shop.pay(0.6, **CARD)["id"]
    shop.decide("fraud", **CARD)
    policy = {"objective": "manual", "target": 0.8, "clear_open_alerts": True, "insist": True}
    applied = api.post("policies", policy, 201)
    assert (applied["open_alerts_below"], applied["cleared_alerts"]) == (1, 1)
    assert shop.queue() == [linked]


def test_expiry_approves_a_held_payment_only_after_the_month(api, shop):
    api.configure(expire_after_hours=72, when_expired="approve")
    shop.decide("fraud", **CARD)
    ids = shop.pay(0.9)["id"], shop.pay(**CARD)["id"]
    with time_machine.travel(timezone.now() + timedelta(4)):
        expire_alerts()
        assert [api.payment(id)["decision"] for id in ids] == ["approve", "hold"]
        assert "expire at once: 1" in api.configure(409, hold_after_fraud_days=2)["detail"]
    with time_machine.travel(timezone.now() + timedelta(31)):
        expire_alerts()
        assert api.payment(ids[1])["decision"] == "approve"


def test_expiry_starts_again_when_a_hold_ends_so_that_a_mistake_can_be_undone(
    api, shop, analyst_pages
):
    api.configure(expire_after_hours=72, when_expired="approve")
    shop.decide("fraud", **CARD)
    mistaken, other = shop.pay(**CARD)["alert"]["id"], shop.pay(**CARD)["id"]
    Alert.objects.update(raised_at=timezone.now() - timedelta(4))
    analyst_pages.decide(mistaken, "legitimate")
    expire_alerts()
    analyst_pages.undo()
    assert shop.reasons(other)[0].startswith("Same card")
    api.configure(hold_after_fraud_days=None)
    for hours, decision in ((71, "hold"), (73, "approve")):
        with time_machine.travel(timezone.now() + timedelta(hours=hours)):
            expire_alerts()
            assert api.payment(other)["decision"] == decision


def test_the_threshold_gets_no_credit_for_what_a_hold_caught(api, shop):
    shop.decide("fraud", **CARD)
    api.decide(shop.pay(**CARD)["alert"]["id"], "fraud")
    assert (api.get("metrics")["tp"], api.get("metrics", threshold=0.5)["tp"]) == (2, 1)
    assert Alert.objects.filter(transaction__decision__overruled=True).count() == 1


def test_pages_of_the_queue_run_on_from_risen_alerts_to_the_rest(api, shop):
    shop.decide("fraud", **CARD)
    rest = [shop.pay(score)["id"] for score in (0.9, 0.8)]
    risen = [shop.pay(amount=amount, **CARD)["id"] for amount in ("10.02", "10.01", "10.01")]
    seen, page = [], {"next": "/alerts?limit=1"}
    while page["next"]:
        page = api.client.get(f"/api/v1/{page['next'].rpartition('/')[2]}").json()
        seen += [each["transaction"]["id"] for each in page["results"]]
    assert seen == risen + rest


def test_a_hold_gives_no_verdict_away_to_a_second_reviewer(api, shop, analyst, colleague):
    api.configure(second_review_share=1)
    fraud = shop.decide("fraud", **CARD)["alert"]["id"]
    api.decide(shop.pay(**CARD)["alert"]["id"], "fraud")
    Verdict.objects.update(given_at=timezone.now() - timedelta(hours=1))
    SecondReview.objects.update(analyst=analyst, held_until=timezone.now())
    blind = Pages(analyst).get(f"/reviews/{SecondReview.objects.latest('pk').pk}").text
    assert "confirmed as fraud" not in blind

    shop.pay(**CARD)
    assert open_to(colleague).filter(verdict__alert=fraud).exists()
    assert "confirmed as fraud" in Pages(colleague).get("/").text
    assert not open_to(colleague).filter(verdict__alert=fraud).exists()


def test_reading_a_held_payment_by_the_api_counts_as_seeing_its_frauds_verdict(
    api, shop, colleague
):
    api.configure(second_review_share=1)
    shop.decide("fraud", **CARD)
    held = shop.pay(**CARD)["id"]
    Verdict.objects.update(given_at=timezone.now() - timedelta(hours=1))
    assert open_to(colleague).count() == 1
    Api(colleague).payment(held)
    assert open_to(colleague).count() == 0


def test_erasure_leaves_nothing_that_ties_an_alert_to_the_erased_fraud(api, shop):
    shop.decide("fraud", customer="ann", **CARD)
    hers, others = shop.pay(customer="ann", **CARD), shop.pay(customer="bob", **CARD)
    api.decide(others["alert"]["id"], "legitimate")
    api.post("erasures", {"value": "ann"})
    assert (shop.reasons(hers["id"]), shop.reasons(others["id"])) == ([], [ENDED])
    assert not Alert.objects.filter(fraud_id__isnull=False).exists()
