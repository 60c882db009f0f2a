"""Wherever someone has read a verdict, they are not asked for a second opinion on it."""

from datetime import timedelta

import pytest
from django.db.models import F

from reviewqueue.alerts.models import Alert, SecondReview, Verdict
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.alerts.undo import last_step
from tests.support.api import Api
from tests.support.pages import Pages


@pytest.fixture
def decided(api, analyst_pages):
    """`t0`, which awaits a second opinion. `t1` is the same customer's, and is open."""
    api.flag_from(0.5)
    api.send_scores([0.9, 0.8], customer="c")
    change_review_settings(second_review_share=1, actor="admin")
    alert = Alert.objects.get(transaction__external_id="t0")
    analyst_pages.decide(alert.pk, "fraud")
    Verdict.objects.update(given_at=F("given_at") - timedelta(minutes=2))
    return alert


def is_asked(pages):
    return "review_id" in pages.post("/alerts/next").context


WAYS = {
    "Decided": lambda it, _: it.get("/?view=decided"),
    "a search": lambda it, _: it.get("/?q=t0"),
    "a linked alert": lambda it, alert: it.get(f"/alerts/{alert.pk + 1}"),
    "an entity": lambda it, alert: it.get(f"/payments/{alert.transaction_id}/customer"),
    "a lost claim": lambda it, alert: it.post(f"/alerts/{alert.pk}/claim?renew"),
    "the audit log": lambda it, _: it.get("/audit"),
    "a drill-down": lambda it, _: it.get("/dashboard/payments?of=live"),
    "a drill-down's file": lambda it, _: it.get("/dashboard/payments?of=live&csv=1"),
    "an export": lambda it, _: it.client.post("/exports", {"file": "alerts.csv"}),
    "the API's export": lambda it, _: Api(it.user).client.get("/api/v1/exports/labels"),
    "the API's feed": lambda it, _: Api(it.user).get("events"),
    "the API's payment": lambda it, _: Api(it.user).payment("t0"),
    "the API's refusal": lambda it, alert: Api(it.user).decide(alert.pk, "legitimate", 409),
}


@pytest.mark.parametrize("way", WAYS)
def test_whoever_read_the_verdict_is_not_asked_and_others_are(decided, admin, colleague, way):
    reader = Pages(admin)
    WAYS[way](reader, decided)
    assert (is_asked(reader), is_asked(Pages(colleague))) == (False, True)


def test_pages_that_do_not_show_the_verdict_rule_nobody_out(decided, colleague):
    reader = Pages(colleague)
    for path in ("/", "/?q=t1", "/team", "/dashboard"):
        reader.get(path)
    assert is_asked(reader)


def test_having_seen_a_verdict_is_no_skip_once_it_is_undone(decided, analyst_pages, colleague):
    reader = Pages(colleague)
    reader.get(f"/alerts/{decided.pk}")
    analyst_pages.undo()
    Alert.objects.update(held_by=None)
    assert reader.post("/alerts/next").context["alert"] == decided


@pytest.mark.parametrize(("minutes", "left"), [(0, ""), (2, "legitimate")])
def test_after_reading_the_verdict_only_a_misclick_is_undone(
    decided, colleague, admin, minutes, left
):
    reader = Pages(colleague)
    review = reader.post("/alerts/next").context["review_id"]
    reader.post(f"/reviews/{review}/verdict", verdict="legitimate")
    step = last_step(colleague).id
    reader.get("/?view=decided")
    SecondReview.objects.update(answered_at=F("answered_at") - timedelta(minutes=minutes))
    reader.post("/alerts/undo", step=step)
    assert SecondReview.objects.get().answer == left
    assert (is_asked(reader), is_asked(Pages(admin))) == (False, not left)


def test_the_nearest_payments_leave_out_one_that_awaits_the_reader(
    api, decided, analyst_pages, colleague
):
    api.send_scores([0.7], prefix="alone")
    path, reader = f"/alerts/{api.payment('alone0')['alert']['id']}", Pages(colleague)
    assert [
        len(each.get(path).context["comparison"].nearest) for each in (analyst_pages, reader)
    ] == [1, 0]
    assert is_asked(reader)
