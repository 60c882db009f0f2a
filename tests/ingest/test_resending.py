"""Retries, imports that were cut short, and batches that should not have been sent."""

import gzip
import json

import pytest

from reviewqueue.alerts.models import Alert, Verdict
from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.errors import Conflict
from reviewqueue.ingest.formats.files import bytes_source
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline import ingest, training
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.registry.models import ModelVersion, Score
from reviewqueue.transactions.models import Batch, Transaction
from tests.support.api import Api, run_jobs
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import payment

KEY = {"Idempotency-Key": "monday"}


def test_a_retry_with_its_key_gets_the_first_answer(api, integration):
    body = {"transactions": [payment(score=0.9), payment("bad", amount="x")]}
    first = api.post("batches", body, 202, **KEY)
    run_jobs()
    assert api.post("batches", body, 202, **KEY) == first
    assert (first["accepted"], Batch.objects.count()) == (1, 1)
    assert "other content" in api.post("batches?history=true", body, 422, **KEY)["detail"]
    assert Api(integration).post("batches", body, 202, **KEY)["duplicates"] == 1


@pytest.mark.parametrize("first_commit", [INGEST_ROWS, 1200])
def test_an_import_cut_short_goes_on_and_keeps_identical_rows_apart(db, monkeypatch, first_commit):
    good = INGEST_ROWS + 3
    lines = [b"2026-03-01,5\n"] * good
    for place in (10, 1199, 1200, 3000):
        lines.insert(place, b"never,5\n")
    source = bytes_source("a.csv", b"occurred_at,amount\n" + b"".join(lines))

    def send(*commits):
        sizes = list(commits)
        monkeypatch.setattr(ingest, "rows_to_store", lambda **_: sizes.pop(0))
        layout = ingest.read_layout(source, Mapping())
        identity = ingest.layout_fingerprint(source, layout, True)
        return ingest.ingest(layout, ingest.BatchMetadata("a", True, "test", identity))

    with pytest.raises(IndexError):
        send(first_commit)
    assert Batch.objects.get().received == first_commit
    batch = send(*[4000] * 4)
    assert (batch.received, batch.accepted, Transaction.objects.count()) == (good + 4, good, good)
    assert sorted(batch.errors.values_list("row", flat=True)) == [11, 1200, 1201, 3001]
    assert Batch.objects.get() == batch


def test_two_batches_stored_turn_about_keep_their_own_jobs_and_counts(api, monkeypatch):
    api.flag_from(0.5)
    store, others = ingest.store_checked, []

    def with_another_between(batch, part):
        if batch.received == 4:
            others.append(api.store([payment("other", score=0.9)], history=True))
        return store(batch, part)

    monkeypatch.setattr(ingest, "rows_to_store", lambda **_: 2)
    monkeypatch.setattr(ingest, "store_checked", with_another_between)
    batch = api.send_scores([0.9, 0.1] * 4)
    assert (batch["scored"], batch["alerts"]) == (8, 4)
    assert Job.objects.filter(subject=f"batch:{batch['id']}", task=SCORE_TASK).count() == 1
    assert (others[0]["accepted"], api.payment("other")["decision"]) == (1, None)


def test_a_withdrawal_during_training_stops_it_and_leaves_no_stray_score(api, monkeypatch):
    fit = training.fit_best

    def withdrawn_meanwhile(*arguments, **options):
        fitted = fit(*arguments, **options)
        api.post(f"batches/{Batch.objects.get().pk}/withdraw", expect=202)
        run_jobs()
        return fitted

    monkeypatch.setattr(training, "fit_best", withdrawn_meanwhile)
    with pytest.raises(Conflict, match="withdrawn during training"):
        train(api)
    assert not Score.objects.exists() and not ModelVersion.objects.published().exists()


def test_a_training_whose_draft_was_given_up_leaves_no_stray_score(api, monkeypatch):
    store = training.store_draft

    def given_up(*arguments, **options):
        draft = store(*arguments, **options)
        ModelVersion.objects.filter(pk=draft.pk).delete()
        return draft

    monkeypatch.setattr(training, "store_draft", given_up)
    with pytest.raises(Conflict, match="given up"):
        train(api)
    assert not Score.objects.exists()


def test_withdrawing_leaves_the_figures_as_if_it_had_never_come(api, admin, queue, analyst_pages):
    before = api.get("metrics", threshold=0.5)
    wrong = api.send_scores([0.9, 0.8, 0.1], [None, None, "fraud"], prefix="w")
    analyst_pages.decide(api.payment("w0")["alert"]["id"], "fraud", note="A note")
    assert api.get("metrics", threshold=0.5) != before

    pages = Pages(admin)
    assert pages.get(f"/batches/{wrong['id']}/withdraw").context["verdicts"] == 1
    pages.post(f"/batches/{wrong['id']}/withdraw")
    run_jobs()
    assert api.get(f"batches/{wrong['id']}")["status"] == "withdrawn"
    assert api.get("metrics", threshold=0.5) == before
    assert (Alert.objects.count(), Verdict.objects.count()) == (len(queue), 0)
    for path in ("/", "/audit", "/team", "/dashboard/money", f"/batches/{wrong['id']}"):
        pages.get(path)

    assert api.send_scores([0.1, 0.1, 0.1], prefix="w", amount="1")["accepted"] == 3
    assert api.payment("w2")["label"] is None
    assert [each for each, _ in api.said("w0")] == ["hold", "reject", None, "approve"]


def test_withdrawing_stops_scoring_and_spares_what_it_only_repeated(api, queue):
    wrong = api.store([payment("t0", score=0.9), payment("new", score=0.9)])
    api.post(f"batches/{wrong['id']}/withdraw", expect=202)
    run_jobs()
    api.get("transactions/new", 404)
    assert (api.payment("t0")["decision"], api.said("new")) == ("hold", [(None, None)])


def test_withdrawing_names_a_model_that_was_trained_on_it(api, admin):
    version, pages = train(api), Pages(admin)
    path = f"/batches/{Batch.objects.get().pk}/withdraw"
    assert pages.get(path).context["trained"] == [version.name]
    pages.post(path)
    run_jobs()
    assert not Transaction.objects.exists()
    assert "withdrawn" in pages.get(f"/models/{version.name}").text


def test_what_is_sent_again_before_the_withdrawal_has_ended_is_kept(api, queue):
    wrong = api.send([payment("again", score=0.9)])
    api.post(f"batches/{wrong['id']}/withdraw", expect=202)
    assert api.send([payment("again", score=0.9, label="fraud")])["accepted"] == 1
    assert (api.payment("again")["decision"], api.payment("again")["label"]) == ("hold", "fraud")


@pytest.mark.parametrize("rows", [3, INGEST_ROWS])
def test_a_batch_cut_short_after_its_last_row_is_finished_and_not_counted_twice(
    api, monkeypatch, rows
):
    text = "occurred_at,amount,score\n" + "2026-03-01,5,0.5\n" * rows
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ingest, "record_stored", lambda batch: 1 / 0)
        api.post("batches", text, 202, "text/csv", **KEY)
    again = api.post("batches", text, 202, "text/csv", **KEY)
    assert (again["received"], again["accepted"]) == (rows, rows)
    assert Batch.objects.get().is_stored


def test_a_batch_of_one_commit_that_fails_leaves_nothing_behind(api, monkeypatch):
    monkeypatch.setattr(ingest, "record_stored", lambda batch: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        api.store([payment()])
    assert not (Batch.objects.exists() or Transaction.objects.exists())


def test_a_retry_is_known_however_it_was_zipped(api):
    body, zipped = json.dumps([payment()]).encode(), KEY | {"Content-Encoding": "gzip"}
    first = api.post("batches", gzip.compress(body, mtime=1), 202, **zipped)
    assert api.post("batches", gzip.compress(body, mtime=2), 202, **zipped) == first
    assert api.post("batches", body, 202, **KEY) == first
    assert "Content-Encoding" in api.post("batches", gzip.compress(body), 400)["detail"]
