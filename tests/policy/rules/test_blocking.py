from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewqueue.policy.models import ListEntry, Rule
from tests.support.api import run_jobs
from tests.support.payments import START, payment
from tests.support.rules import decided

THIEF = {"card": "tok_thief", "device": "phone-1"}


@pytest.fixture
def alert(api):
    api.configure(hold_after_fraud_days=None)
    return api.post("score", payment("stolen", score=0.9, customer="thief", **THIEF))["alert"]["id"]


def is_blocked(api, **entities):
    id = f"at {timezone.now()}"
    return decided(api, **{id: entities})[id] == "reject"


def test_one_key_says_fraud_and_blocks_and_undo_unblocks(api, alert, analyst_pages):
    page = analyst_pages.post(f"/alerts/{alert}/verdict", block="card,device")
    assert "Its card and device are blocked for 90 days" in page.text
    assert api.payment("stolen")["label"] == "fraud"
    assert [is_blocked(api, **{name: value}) for name, value in THIEF.items()] == [True, True]
    assert not is_blocked(api, card="tok_other")
    with time_machine.travel(timezone.now() + timedelta(91)):
        assert not is_blocked(api, **THIEF)
    assert "The block has ended" in analyst_pages.undo().text
    assert not is_blocked(api, **THIEF)


def test_a_correction_unblocks_and_undoing_that_blocks_again(api, alert, analyst_pages):
    analyst_pages.decide(alert, "fraud")
    analyst_pages.decide(alert, "fraud", block="card")
    analyst_pages.decide(alert, "legitimate")
    assert not is_blocked(api, **THIEF)
    analyst_pages.undo()
    assert is_blocked(api, **THIEF)
    analyst_pages.undo()
    assert (is_blocked(api, **THIEF), api.payment("stolen")["label"]) == (False, "fraud")


def test_the_page_first_says_how_many_good_customers_share_them(api, alert, analyst_pages):
    assert "No good customer shares them" in analyst_pages.get(f"/alerts/{alert}").text
    others = [("ann", None), ("ann", None), ("bob", "legitimate"), ("eve", "fraud"), ("eve", None)]
    before = (START - timedelta(days=2)).isoformat()
    rows = [
        payment(f"t{n}", customer=who, label=label, device="phone-1", occurred_at=before)
        for n, (who, label) in enumerate(others)
    ]
    # The attack's own tries neither count nor hide the rest.
    rows += [payment(f"try {n}", customer=f"new {n}", device="phone-1") for n in range(60)]
    api.send(rows, history=True)
    page = analyst_pages.get(f"/alerts/{alert}").text
    assert "2 good customers share them" in page and 'data-confirm="2 good customers' in page


def test_the_rule_for_blocks_must_be_the_plain_one_and_is_renewed_for_good(api, alert, boss):
    api.post(f"alerts/{alert}/verdict", {"verdict": "fraud", "block": ["card"]})
    rule = Rule.objects.get()
    api.client.delete(f"/api/v1/rules/{rule.pk}")
    api.add_rule('card in list("Blocked cards") and amount > 5000', "block")
    other = api.post("score", payment(score=0.9, card="tok_other"))["alert"]["id"]
    api.post(f"alerts/{other}/verdict", {"verdict": "fraud", "block": ["card"]}, 409)
    boss.post(f"/rules/{rule.pk}", renew="")
    assert Rule.objects.get(pk=rule.pk).expires_at is None


def test_overturning_a_block_says_that_the_rule_still_stands(api, analyst_pages):
    api.add_rule("amount > 1", "block", name="Everything")
    alert = api.post("score", payment(score=0.1))["alert"]["id"]
    assert "“Everything” may block their next" in analyst_pages.decide(alert, "legitimate").text


def test_the_api_blocks_only_with_fraud_and_only_what_there_is(api, alert):
    for verdict, block in (
        ("legitimate", ["card"]),
        ("fraud", ["shoe"]),
        ("fraud", ["email"]),
        ("fraud", [[]]),
    ):
        api.post(f"alerts/{alert}/verdict", {"verdict": verdict, "block": block}, 422)
    assert api.payment("stolen")["label"] is None
    api.post(f"alerts/{alert}/verdict", {"verdict": "fraud", "block": ["card", "email"]})
    assert api.post("score", payment(score=0, **THIEF))["rule"] == "Blocked card"


def test_a_block_that_would_do_nothing_is_refused(api, alert):
    other = api.post("score", payment("other", score=0.9, card="tok_2"))["alert"]["id"]
    api.post(f"alerts/{alert}/verdict", {"verdict": "fraud", "block": ["card"]})
    api.client.delete(f"/api/v1/rules/{api.get('rules')['results'][0]['id']}")
    refusal = api.post(f"alerts/{other}/verdict", {"verdict": "fraud", "block": ["card"]}, 409)
    assert "has ended the rule" in refusal["detail"]


def test_withdrawing_the_batch_takes_its_blocks_with_it(api, alert):
    api.post(f"alerts/{alert}/verdict", {"verdict": "fraud", "block": ["card"]})
    api.post(f"batches/{api.payment('stolen')['batch']}/withdraw", expect=202)
    run_jobs()
    assert not ListEntry.objects.exists()
