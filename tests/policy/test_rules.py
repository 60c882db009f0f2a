from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.policy.models import ReviewRule
from reviewqueue.reports.rule_results import results_of
from tests.support.pages import Pages
from tests.support.payments import payment
from tests.transactions.test_cards import CARD, everything_stored


@pytest.fixture
def preview(api, admin):
    api.flag_from(0.5)

    def preview(action, *conditions, **more):
        fields = {"name": "Watch list", "action": action, "owner": admin.pk}
        fields["last_day"] = (timezone.now() + timedelta(days=9)).date()
        for place, (field, test, values) in enumerate(conditions):
            fields |= {f"field{place}": field, f"test{place}": test, f"values{place}": values}
        return Pages(admin).post("/rules/new", **fields, **more)

    return preview


@pytest.fixture
def add(preview):
    def add(*rule):
        preview(*rule, save=preview(*rule).context["seen"])
        return ReviewRule.objects.latest("pk")

    return add


def held(api, **rows):
    api.send([payment(id, **{"score": 0.1} | fields) for id, fields in rows.items()])
    return {id for id in rows if api.payment(id)["decision"] == "hold"}


def test_always_and_never_overrule_the_threshold_and_always_wins(api, add):
    add("always", ("email", "in", "A@example.com\nb@example.com"))
    add("never", ("customer", "in", "007"))
    assert held(
        api,
        listed={"email": "a@Example.com"},
        trusted={"customer": "007", "score": 0.9},
        another={"customer": "7", "score": 0.9},
        both={"customer": "007", "email": "b@example.com"},
        refunded={"email": "b@example.com", "status": "refunded"},
        neither={},
    ) == {"listed", "another", "both"}
    assert "Watch list" in api.payment("listed")["alert"]["reasons"][0]["text"]


def test_every_condition_must_hold_and_a_missing_value_meets_none(api, add):
    add("always", ("amount", "at_least", "500"), ("Country", "not_in", "de"))
    assert held(
        api,
        abroad={"amount": "500", "country": "FR"},
        small={"amount": "499.99", "country": "FR"},
        home={"amount": "900", "country": "DE"},
        unsaid={"amount": "900"},
    ) == {"abroad"}


def test_a_placeholder_is_no_entity(api, add):
    add("never", ("customer", "not_in", "c1"))
    high = {"score": 0.9}
    assert held(api, a=high | {"customer": "unknown"}, b=high | {"customer": "c2"}) == {"a"}


def test_a_listed_card_is_matched_and_its_number_is_not_kept(api, add):
    add("always", ("card", "in", CARD))
    assert held(api, listed={"card": "4111 1111 1111 1111"}, other={}) == {"listed"}
    assert CARD not in everything_stored()


def test_an_ended_rule_does_nothing_until_it_is_renewed(api, admin, add):
    rule = add("always", ("amount", "at_least", "1"))
    Pages(admin).post(f"/rules/{rule.pk}", end="")
    assert held(api, first={}) == set()
    Pages(admin).post(f"/rules/{rule.pk}", renew="")
    assert held(api, second={}) == {"second"}


def test_a_preview_counts_past_payments_and_only_what_was_previewed_is_saved(api, preview):
    api.send_scores([0.9, 0.1, 0.1], ["fraud", "fraud", "legitimate"], history=True, ip="1.1.1.1")
    page = preview("always", ("ip", "in", "1.1.1.1")).context
    found = page["preview"]
    assert (found.matched.payments, found.matched.frauds) == (3, 2)
    assert (found.passed.payments, found.passed.frauds) == (2, 1)
    preview("always", ("ip", "not_in", "1.1.1.1"), save=page["seen"])
    assert not ReviewRule.objects.exists()


def test_a_rules_alerts_are_in_its_precision_and_not_the_thresholds(api, add, viewer):
    rule = add("always", ("merchant", "in", "m1"))
    api.send_scores([0.9, 0.8], prefix="high")
    api.send_scores([0.1] * 4, prefix="low", merchant="m1")
    for id in ("high0", "high1", "low0", "low1", "low2", "low3"):
        api.decide(api.payment(id)["alert"]["id"], "legitimate" if id > "low0" else "fraud")
    metrics = api.get("metrics", threshold=0.5)
    assert (metrics["tp"], metrics["fp"], metrics["precision"]["value"]) == (2, 0, 1)
    assert results_of([rule])[rule][1].fraud_share.value == 0.25
    assert "25" in Pages(viewer).get("/rules?csv=rules").getvalue().decode()
