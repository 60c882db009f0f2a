import pytest

from reviewqueue.alerts import verdicts
from reviewqueue.alerts.models import Alert, Verdict
from reviewqueue.events.models import Event
from reviewqueue.transactions.models import Label
from tests.support.api import Api


@pytest.mark.parametrize(("verdict", "decision"), [("fraud", "reject"), ("legitimate", "approve")])
def test_a_verdict_makes_a_label_a_decision_and_an_event(queue, analyst, verdict, decision):
    payment = Api(analyst).decide(queue[0], verdict)["transaction"]
    assert (payment["label"], payment["decision"]) == (verdict, decision)
    assert Label.objects.get().source == "verdict"
    event = Event.objects.get(action="alert.decided")
    assert (event.actor, event.subject) == ("analyst", f"alert:{queue[0]}")
    assert event.snapshot["verdict"] == verdict


def test_a_verdict_whose_event_cannot_be_written_does_not_happen(api, queue, monkeypatch):
    monkeypatch.setattr(verdicts, "record_events", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        api.decide(queue[0], "fraud")
    assert Alert.objects.get(pk=queue[0]).status == "open"
    assert Label.objects.count() == Verdict.objects.count() == 0


def test_a_decided_alert_cannot_be_decided_again(api, queue, analyst):
    Api(analyst).decide(queue[0], "fraud")
    assert "analyst already answered fraud" in api.decide(queue[0], "legitimate", 409)["detail"]


def test_unsure_makes_no_label_and_holds_until_an_admin_decides(api, queue, analyst, colleague):
    payment = Api(analyst).decide(queue[0], "unsure")["transaction"]
    assert (payment["label"], payment["decision"]) == (None, "hold")
    assert Api(colleague).post("alerts/next")["id"] == queue[1]
    assert "waits for an admin" in Api(colleague).decide(queue[0], "fraud", 409)["detail"]
    assert api.decide(queue[0], "fraud")["transaction"]["decision"] == "reject"


def test_a_bad_verdict_or_an_unknown_alert_is_refused(api, queue):
    assert api.decide(queue[0], "guilty", 422)["errors"][0]["field"] == "verdict"
    api.post(f"alerts/{queue[0]}/verdict", [], 400)
    api.decide(10**30, "fraud", 404)


def test_the_page_moves_to_the_next_alert(queue, analyst, client):
    client.force_login(analyst)
    response = client.post(f"/alerts/{queue[0]}/verdict", {"verdict": "fraud"})
    assert response.url == f"/alerts/{queue[1]}"


def test_a_stale_page_is_told_that_its_verdict_did_not_count(api, queue, analyst, client):
    api.decide(queue[0], "fraud")
    client.force_login(analyst)
    page = client.post(f"/alerts/{queue[0]}/verdict", {"verdict": "legitimate"}, follow=True)
    assert "Your verdict was not recorded" in page.text
    assert api.payment("t0")["label"] == "fraud"
