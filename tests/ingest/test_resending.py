"""Retries, imports that were cut short, and batches that should not have been sent."""

import pytest

from reviewqueue.alerts.models import Alert, Verdict
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.pipeline import ingest
from reviewqueue.transactions.models import Batch, Transaction
from reviewqueue.transactions.reading.files import bytes_source
from reviewqueue.transactions.reading.mappings import Mapping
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


def test_an_import_cut_short_goes_on_and_keeps_twins_apart(db):
    rows = CHUNK_ROWS + 3
    source = bytes_source("a.csv", b"occurred_at,amount\n" + b"2026-03-01,5\n" * rows)

    def send(progress):
        layout = ingest.read_layout(source, Mapping())
        identity = ingest.layout_fingerprint(source, layout, True)
        return ingest.ingest(layout, ingest.Consignment("a", True, "test", identity), progress)

    def killed(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        send(killed)
    assert Transaction.objects.count() == CHUNK_ROWS
    batch = send(lambda *_: None)
    assert (batch.received, batch.accepted, Transaction.objects.count()) == (rows, rows, rows)
    assert Batch.objects.get() == batch


def test_withdrawing_leaves_the_figures_as_if_it_had_never_come(api, admin, queue, desk):
    before = api.get("metrics", threshold=0.5)
    wrong = api.send_scores([0.9, 0.8, 0.1], [None, None, "fraud"], prefix="w")
    desk.decide(api.payment("w0")["alert"]["id"], "fraud", note="A note")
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
