from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.utils import timezone

from reviewqueue.accounts.users import create_user
from reviewqueue.alerts.models import Alert
from tests.support.api import Api
from tests.support.pages import Pages
from tests.support.payments import payment


def at_once(work, callers):
    def in_its_own_connection(caller):
        try:
            return work(caller)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(callers)) as pool:
        return list(pool.map(in_its_own_connection, callers))


def team(size):
    return [Api(create_user(f"analyst{n}", "analyst", actor="the tests")) for n in range(size)]


def test_next_gives_the_best_free_alert_and_then_the_same_one(queue, analyst, colleague):
    mine, theirs = Api(analyst), Api(colleague)
    claimed = [caller.post("alerts/next")["id"] for caller in (mine, theirs, mine)]
    assert claimed == [queue[0], queue[1], queue[0]]


def test_an_empty_queue_answers_with_no_content(api):
    assert api.post("alerts/next", expect=204) is None


def test_expired_claim_returns_to_the_queue(queue, analyst, colleague):
    Api(analyst).post("alerts/next")
    Alert.objects.update(held_until=timezone.now())
    assert Api(colleague).post("alerts/next")["id"] == queue[0]
    assert "colleague is reviewing" in Api(analyst).decide(queue[0], "fraud", 409)["detail"]


def test_opening_another_alert_gives_up_the_first(queue, analyst, colleague, client):
    client.force_login(analyst)
    for id in queue[:2]:
        assert client.post(f"/alerts/{id}/claim").status_code == 204
    assert Api(colleague).post("alerts/next")["id"] == queue[0]
    assert "colleague is reviewing" in client.post(f"/alerts/{queue[0]}/claim").text
    assert Alert.objects.get(held_by=analyst).pk == queue[1]


@pytest.mark.django_db(transaction=True)
def test_of_simultaneous_verdicts_on_one_alert_one_stands(queue):
    def decide(caller):
        path = f"/api/v1/alerts/{queue[0]}/verdict"
        return caller.client.post(path, {"verdict": "fraud"}, "application/json").status_code

    assert sorted(at_once(decide, team(6))) == [200, *[409] * 5]


@pytest.mark.django_db(transaction=True)
def test_one_analysts_simultaneous_requests_claim_one_alert(queue, analyst):
    callers = [Api(analyst) for _ in range(6)]
    assert set(at_once(lambda caller: caller.post("alerts/next")["id"], callers)) == {queue[0]}


@pytest.mark.django_db(transaction=True)
def test_one_batch_sent_several_times_at_once_is_stored_once(admin):
    rows = [payment(f"t{number}", score=number) for number in range(200)]
    batches = at_once(lambda caller: caller.store(rows), [Api(admin) for _ in range(4)])
    assert sum(batch["accepted"] for batch in batches) == 200
    assert sum(batch["duplicates"] for batch in batches) == 600


def test_an_open_page_renews_its_claim_without_restarting_the_clock(queue, analyst_pages):
    analyst_pages.post(f"/alerts/{queue[0]}/claim")
    before = Alert.objects.get(pk=queue[0])
    analyst_pages.post(f"/alerts/{queue[0]}/claim")
    after = Alert.objects.get(pk=queue[0])
    assert (after.held_since, after.held_until > before.held_until) == (before.held_since, True)


def test_a_skip_is_one_analysts_own(queue, analyst_pages, colleague):
    analyst_pages.post("/alerts/next")
    assert analyst_pages.post(f"/alerts/{queue[0]}/next", skip="").context["alert"].pk == queue[1]
    assert analyst_pages.decide(queue[1], "fraud").context["alert"].pk == queue[2]
    assert "You skipped it" in analyst_pages.get("/").text
    assert Api(colleague).post("alerts/next")["id"] == queue[0]


def test_next_moves_down_the_list_and_hands_the_alert_back(queue, analyst_pages, colleague):
    analyst_pages.post("/alerts/next")
    assert (
        analyst_pages.post(f"/alerts/{queue[0]}/next", note="Half a thought").context["alert"].pk
        == queue[1]
    )
    assert Api(colleague).post("alerts/next")["id"] == queue[0]
    assert "Half a thought" in analyst_pages.get(f"/alerts/{queue[0]}").text


def test_an_admin_can_assign_and_release(queue, admin, analyst, colleague):
    mine, theirs, boss = Api(analyst), Api(colleague), Pages(admin)
    theirs.post("alerts/next")
    boss.post("/alerts/assign", alerts=[f"{queue[0]}:0", f"{queue[4]}:0"], to="analyst")
    assert "assigned to analyst" in theirs.decide(queue[0], "fraud", 409)["detail"]
    mine.decide(mine.post("alerts/next")["id"], "fraud")
    assert mine.post("alerts/next")["id"] == queue[4]
    boss.post("/alerts/assign", alerts=[f"{queue[4]}:0"], release="")
    theirs.decide(queue[4], "fraud")


def test_an_open_page_does_not_take_back_an_alert_that_was_released(queue, analyst_pages, admin):
    analyst_pages.post(f"/alerts/{queue[0]}/claim")
    assert analyst_pages.post(f"/alerts/{queue[0]}/claim?renew").status_code == 204
    Pages(admin).post("/alerts/assign", alerts=[f"{queue[0]}:0"], release="")
    assert "no longer hold" in analyst_pages.post(f"/alerts/{queue[0]}/claim?renew").text


def test_a_verdict_after_next_carries_on_down_the_list(queue, analyst_pages):
    query = analyst_pages.post(f"/alerts/{queue[0]}/next").context["query"]
    assert (
        analyst_pages.post(f"/alerts/{queue[1]}/verdict?{query}", verdict="fraud")
        .context["alert"]
        .pk
        == queue[2]
    )
