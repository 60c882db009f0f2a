from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewqueue.alerts import declines
from reviewqueue.policy.models import Rule
from tests.support.pages import Pages
from tests.support.payments import payment
from tests.support.rules import decided, held


def test_block_comes_before_review_and_review_before_allow(api):
    for action in ("allow", "review", "block"):
        api.add_rule(f'`does` contains "{action}"', action, name=action.title())
    rows = {
        "allowed": {"does": "allow", "score": 0.9},
        "reviewed": {"does": "allow review"},
        "blocked": {"does": "allow review block"},
        "refunded": {"does": "review", "status": "refunded"},
        "unruled": {"score": 0.9},
    }
    assert list(decided(api, **rows).values()) == ["approve", "hold", "reject", "reject", "hold"]
    assert [api.payment(id)["rule"] for id in rows] == ["Allow", "Review", "Block", None, None]


def test_the_reply_and_the_alert_name_the_rule_and_a_block_can_be_overturned(api, analyst_pages):
    api.add_rule("amount > 50", "block", name="Large")
    reply = api.post("score", payment(score=0.1))
    assert (reply["decision"], reply["rule"]) == ("reject", "Large")
    assert reply["reasons"][0]["text"] == "Blocked by the rule: Large"
    assert "Blocked by the rule: Large" in analyst_pages.get(f"/alerts/{reply['alert']['id']}").text
    analyst_pages.decide(reply["alert"]["id"], "legitimate")
    assert api.said("t1") == [("reject", "scored"), ("approve", "verdict")]


def test_a_few_blocked_payments_join_the_queue_and_stay_rejected(api, monkeypatch):
    api.configure(spot_check_share=0.05, max_declines_an_hour=1)
    monkeypatch.setattr(declines, "_is_drawn", lambda: True)
    api.add_rule("amount > 50", "block")
    assert set(decided(api, **{f"t{number}": {} for number in range(15)}).values()) == {"reject"}
    assert len(api.get("alerts")["results"]) == declines.MOST_CHECKS_WAITING


def test_an_entity_is_exact_and_a_placeholder_is_none(api):
    api.add_rule('customer != "007"', "allow")
    rows = {"same": "007", "another": "7", "gap": "unknown"}
    assert held(api, **{id: {"customer": x, "score": 0.9} for id, x in rows.items()}) == {
        "same",
        "gap",
    }


def test_a_rule_in_shadow_changes_nothing_until_it_is_taken_live(api, boss):
    rule = api.add_rule("amount > 50", "block", shadow=True)
    assert (
        decided(api, a={"label": "fraud"}, b={"amount": "1", "label": "legitimate"})["a"]
        == "approve"
    )
    (listed,) = api.get("rules")["results"]
    assert (listed["last_28_days"]["matches"], listed["last_28_days"]["net_saving"]["value"]) == (
        1,
        "115.00",
    )
    boss.post(f"/rules/{rule['id']}", live="")
    assert decided(api, c={}) == {"c": "reject"}
    assert [each["shadow"] for each in api.get("rules")["results"]] == [False]


def test_a_rule_ends_expires_and_is_renewed(api, boss):
    rule = api.add_rule("amount > 1", expires_at=(timezone.now() + timedelta(1)).isoformat())
    assert "already in force" in api.add_rule("amount  >  1.0", expect=409)["detail"]
    with time_machine.travel(timezone.now() + timedelta(2)):
        assert held(api, late={}) == set()
    assert api.client.delete(f"/api/v1/rules/{rule['id']}").status_code == 204
    assert (held(api, ended={}), api.get("rules")["results"]) == (set(), [])
    boss.post(f"/rules/{rule['id']}", renew="")
    assert held(api, renewed={}) == {"renewed"}


def test_only_what_was_backtested_is_saved(api, boss, admin):
    fields = {"name": "Large", "action": "review", "owner": admin.pk}
    seen = boss.post("/rules/new", when="amount > 5", **fields).context["seen"]
    assert "not saved yet" in boss.post("/rules/new", when="amount > 6", save=seen, **fields).text
    assert not Rule.objects.exists()
    boss.post("/rules/new", when="amount > 5", shadow=seen, **fields)
    assert (Rule.objects.get().when, Rule.objects.get().is_shadow) == ("amount > 5", True)


@pytest.mark.parametrize(("frauds", "net", "is_losing"), [(1, "85.00", False), (0, "-30.00", True)])
def test_a_rule_is_credited_only_with_what_it_changed(api, viewer, frauds, net, is_losing):
    api.add_rule('merchant == "m1"')
    api.send_scores([0.9, 0.8], prefix="high", merchant="m1")
    api.send_scores([0.1] * 10, prefix="low", merchant="m1")
    for id in ("high0", "high1", *(f"low{number}" for number in range(10))):
        is_fraud = id < "low" or int(id[3:]) < frauds
        api.label(id, "fraud" if is_fraud else "legitimate", source="import")
    found = api.get("rules")["results"][0]["last_28_days"]
    assert (found["matches"], found["changed"], found["frauds"]["value"]) == (12, 10, frauds)
    assert (found["net_saving"]["value"], found["has_stopped_paying"]) == (net, is_losing)
    assert ("has stopped paying" in Pages(viewer).get("/rules").text) == is_losing
    assert Pages(viewer).download("/rules?csv=rules")[0]["Net saving"] == net
