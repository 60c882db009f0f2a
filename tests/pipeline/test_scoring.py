import pytest

from reviewqueue.alerts.models import Alert
from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.jobs.dispatch import due_jobs
from reviewqueue.jobs.leases import run_job
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline import ingest, scoring
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.policy.models import Policy
from reviewqueue.transactions.models import Batch
from tests.support.api import run_jobs
from tests.support.payments import payment


def test_with_no_model_a_live_batch_waits_visibly_and_history_does_not(api, viewer, client):
    assert api.send([payment("old")], history=True)["status"] == "done"
    batch = api.send([payment()])
    assert (batch["status"], batch["waiting_for"], batch["scored"]) == ("waiting", "a model", 0)
    client.force_login(viewer)
    for path in ("/", "/batches", f"/batches/{batch['id']}"):
        assert "for a model" in client.get(path).text


def test_own_scores_with_no_labels_flag_the_top_percent_of_the_whole_batch(api):
    rows = INGEST_ROWS + 1000
    batch = api.send_scores(list(range(rows)))
    assert (batch["status"], batch["scored"], batch["alerts"]) == ("done", rows, rows // 100)
    assert Job.objects.filter(task=SCORE_TASK).count() == 2
    top = api.payment(f"t{rows - 1}")
    assert (top["score"], top["model_version"], top["decision"]) == (rows - 1, "external", "hold")
    assert api.payment("t0")["decision"] == "approve"


def test_one_trial_payment_does_not_fix_the_threshold(api, monkeypatch):
    api.send([payment("trial", score=0.01)])
    adopt = ingest.adopt_external_scores

    def after_a_quick_worker(**options):
        for job in Job.objects.all():
            run_job(job.pk, scoring.score_chunk)
        adopt(**options)

    monkeypatch.setattr(ingest, "adopt_external_scores", after_a_quick_worker)
    assert api.send_scores([number / 1000 for number in range(999)])["alerts"] == 10
    api.send_scores([0.5] * 3000, prefix="later")
    assert Policy.objects.count() == 2


def test_history_is_ranked_and_raises_no_alerts(api):
    batch = api.send_scores([0.9, 0.1], ["fraud", "legitimate"], history=True)
    assert (batch["scored"], batch["alerts"]) == (2, 0)
    assert (api.payment("t0")["score"], api.payment("t0")["decision"]) == (0.9, None)


def test_a_row_without_its_own_score_waits_until_a_resend_brings_one(api, queue):
    batch = api.send([payment("late")])
    assert batch["waiting_for"] == "a model or their own scores"
    api.send([payment("late", score=0.99)])
    assert api.get(f"batches/{batch['id']}")["alerts"] == 1


@pytest.mark.parametrize(
    "fields", [{"status": "declined"}, {"status": "refunded"}, {"amount": "-5"}]
)
def test_a_payment_that_cannot_lose_money_gets_no_alert(api, fields):
    api.flag_from(0.5)
    batch = api.send([payment(score=0.99, **fields)])
    assert (batch["scored"], batch["alerts"]) == (1, 0)
    assert api.payment()["decision"] == ("reject" if "status" in fields else "approve")


def test_a_later_cancellation_closes_the_alert_for_good(api, queue):
    api.send([payment("t0", status="cancelled")])
    api.send([payment("t0", status="authorised")])
    stored = api.payment("t0")
    assert (stored["status"], stored["alert"]["status"]) == ("cancelled", "cancelled")
    assert stored["decision"] == "reject"
    assert "was cancelled" in api.decide(queue[0], "legitimate", 409)["detail"]


def test_a_policy_applied_while_a_chunk_is_being_scored_is_the_one_used(api, monkeypatch):
    api.flag_from(0.5)
    api.store([payment(score=0.6)])
    lock = scoring.scoring_transaction

    def after_a_new_policy():
        monkeypatch.undo()
        api.post("policies", {"target": 0.7}, 201)
        return lock()

    monkeypatch.setattr(scoring, "scoring_transaction", after_a_new_policy)
    run_jobs()
    assert api.payment()["decision"] == "approve"
    assert not Alert.objects.exists()


def test_labelled_history_replaces_the_stopgap_top_percent(api):
    api.send_scores([number / 200 for number in range(200)])
    api.send_scores([0.6, 0.1], ["fraud", "legitimate"], prefix="h", history=True)
    assert api.get("metrics")["threshold"] == 0.6


@pytest.mark.parametrize(("has_begun", "spans"), [(False, [(1, 4)]), (True, [(1, 2), (3, 4)])])
def test_a_chunk_joins_the_job_before_it_only_until_that_has_begun(db, has_begun, spans):
    batch = Batch.objects.create(is_history=False)
    scoring.queue_scoring(batch, scoring.Span(1, 2), held=False)
    if has_begun:
        run_job(Job.objects.get().pk, lambda *_, **__: None)
    scoring.queue_scoring(batch, scoring.Span(3, 4), held=False)
    jobs = Job.objects.order_by("pk")
    assert [(job.arguments["first_id"], job.arguments["last_id"]) for job in jobs] == spans
    assert jobs.last() in due_jobs()
