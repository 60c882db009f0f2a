"""Back-office changes go in small commits, since a payment on SQLite waits for each."""

from datetime import timedelta

import pytest
from django.utils import timezone

from reviewqueue.alerts import clearing
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.routing import remove_queue, save_queue
from reviewqueue.errors import Conflict
from reviewqueue.events.models import Delivery, Endpoint, Event, Message
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline import outcome_uploads, outcomes
from reviewqueue.policy.models import ListEntry, NamedList, Queue
from reviewqueue.policy.rules.changes import delete_list
from reviewqueue.policy.rules.parsing import parse_rule
from reviewqueue.transactions import commits
from reviewqueue.transactions.labels import unmatched_outcomes
from reviewqueue.transactions.models import Label, OutcomeUpload, RejectedRow, Rewrite, RowError
from reviewqueue.webhooks import delivering, endpoints, parts
from reviewqueue.webhooks.sending import Result
from reviewqueue.worker.tasks import remove_outcomes_task
from tests.support.api import run_jobs
from tests.support.commits import rows_by_commit
from tests.support.payments import payment

IDS = [f"t{number}" for number in range(5)]
LONG_AGO = timezone.now() - timedelta(days=9)


@pytest.fixture(autouse=True)
def two_to_a_commit(api, monkeypatch):
    api.flag_from(0.5)
    monkeypatch.setattr(parts, "DELIVERIES_A_COMMIT", 2)
    monkeypatch.setattr(commits, "rows_at_once", lambda usual, **_: 2)


@pytest.fixture
def endpoint(api):
    """It is owed five messages, and nothing is sent to it."""
    api.send_scores([0.1] * 5)
    messages = list(Message.objects.order_by("-pk")[:5])
    made = Endpoint.objects.create(url="http://127.0.0.1/", cursor=messages[0].pk, is_paused=True)
    for message in messages:
        Delivery.objects.create(endpoint=made, message=message, queued_at=LONG_AGO)
    return made


def test_a_replay(endpoint):
    Delivery.objects.update(status="delivered")
    with rows_by_commit(Delivery) as sizes:
        endpoints.replay_since(endpoint, LONG_AGO, actor="admin")
    assert sizes == [2, 2, 1]
    assert Delivery.objects.filter(status="pending").count() == 5


def test_resuming_a_webhook(endpoint):
    with rows_by_commit(Delivery) as sizes:
        endpoints.set_paused(endpoint, False, actor="admin")
    assert sizes == [2, 2, 1]
    assert not Delivery.objects.filter(queued_at=LONG_AGO).exists()


def test_removing_a_webhook(endpoint):
    with rows_by_commit(Delivery) as sizes:
        endpoints.remove_endpoint(endpoint, actor="admin")
    assert sizes == [2, 2, 1]
    assert not Endpoint.objects.exists()


def test_a_receiver_coming_back(endpoint, monkeypatch):
    Endpoint.objects.update(is_paused=False, failures=3)
    first = Delivery.objects.first()
    Delivery.objects.exclude(pk=first.pk).update(due_at=timezone.now() + timedelta(hours=1))
    monkeypatch.setattr(delivering, "send_round", lambda *_: [(first, Result(200, ""))])
    with rows_by_commit(Delivery) as sizes:
        delivering.deliver_some(endpoint.pk)
    assert sizes == [2, 2, 1]
    assert Delivery.objects.filter(status="pending", due_at__lte=timezone.now()).count() == 4


def test_clearing_open_alerts(api):
    api.send_scores([0.6] * 5)
    with rows_by_commit(Alert) as sizes:
        applied = api.post("policies", {"target": 0.9, "clear_open_alerts": True}, 201)
    assert (sizes, applied["cleared_alerts"]) == ([2, 2, 1], 5)


def test_clearing_stops_when_its_policy_is_replaced(api, monkeypatch):
    def interrupted(ids):
        yield ids[:2]
        api.post("policies", {"target": 0.5}, 201)
        yield ids[2:]

    api.send_scores([0.6] * 5)
    monkeypatch.setattr(clearing, "in_commits", interrupted)
    applied = api.post("policies", {"target": 0.9, "clear_open_alerts": True}, 201)
    assert (applied["cleared_alerts"], Alert.objects.filter(status="open").count()) == (2, 3)


def test_removing_a_queue(api, admin):
    save_queue(queue := Queue(name="All"), parse_rule("amount > 0"), [admin], actor="admin")
    api.send_scores([0.6] * 5)
    with rows_by_commit(Alert) as sizes:
        remove_queue(queue, actor="admin")
    assert sizes == [2, 2, 1]


def test_retracting_unmatched_outcomes(api):
    api.post("labels", [{"id": id, "label": "fraud"} for id in IDS])
    assert outcomes.retract_unmatched(actor="admin") == 5
    # Each commit has an event.
    events = Event.objects.filter(action="labels.retracted").order_by("pk")
    assert [each.snapshot["unmatched"] for each in events] == [2, 2, 1]
    assert not unmatched_outcomes().exists()


def test_an_outcome_whose_payment_comes_meanwhile_is_not_retracted(api, monkeypatch):
    def overtaken(ids):
        api.send([payment("t1", score=0.1)])
        yield list(ids)

    api.label("t1", "fraud")
    monkeypatch.setattr(outcomes, "in_commits", overtaken)
    assert outcomes.retract_unmatched(actor="admin") == 0


def test_removing_entries_from_a_list(api):
    id = api.add_list("Watched", "device", *IDS, "stays")
    with rows_by_commit(ListEntry) as sizes:
        assert api.post(f"lists/{id}/entries", {"remove": IDS})["removed"] == 5
    assert sizes == [2, 2, 1]


def test_deleting_a_list(api):
    api.add_list("Watched", "device", *IDS)
    with rows_by_commit(ListEntry) as sizes:
        delete_list(NamedList.objects.get(), actor="admin")
    assert sizes == [2, 2, 1]
    assert not NamedList.objects.exists()


def test_a_list_that_a_rule_tests_loses_no_entry(api):
    api.add_list("Watched", "device", *IDS)
    api.add_rule('device in list("Watched")')
    with pytest.raises(Conflict):
        delete_list(NamedList.objects.get(), actor="admin")
    assert ListEntry.objects.count() == 5


def upload_outcomes(api, ids):
    upload = api.post("labels", [{"id": id, "label": "fraud"} for id in ids])["upload"]
    return OutcomeUpload.objects.get(pk=upload)


def test_withdrawing_an_upload_of_outcomes(api):
    first, _ = upload_outcomes(api, IDS), upload_outcomes(api, IDS[:2])
    assert outcome_uploads.withdraw_upload(first, actor="admin") == 3
    assert Rewrite.objects.count() == 3
    assert sorted(Label.objects.values_list("external_id", flat=True)) == IDS[:2]


def test_a_worker_finishes_withdrawals_that_were_cut_short(api, monkeypatch):
    uploads = [upload_outcomes(api, IDS) for _ in range(3)]
    monkeypatch.setattr(outcome_uploads, "carry_out", lambda job, handler: None)
    for each in uploads:
        outcome_uploads.withdraw_upload(each, actor="admin")
    (jobs := Job.objects.filter(task=outcome_uploads.REMOVE_TASK)).update(due_at=LONG_AGO)
    for job in jobs.order_by("-pk"):
        remove_outcomes_task(job.pk)
    assert not Label.objects.exists()


def test_withdrawing_a_batch_of_labels_and_bad_rows(api):
    api.send([payment(id) for id in IDS], history=True)
    rows = [payment(id, label="fraud") for id in IDS] + [
        payment(f"x{id}", amount="?") for id in IDS
    ]
    api.post(f"batches/{api.send(rows, history=True)['id']}/withdraw", expect=202)
    run_jobs()
    assert [len(bytes(each.payments)) // 16 for each in Rewrite.objects.order_by("pk")] == [2, 2, 1]
    assert not any(each.objects.exists() for each in (Label, RowError, RejectedRow))
