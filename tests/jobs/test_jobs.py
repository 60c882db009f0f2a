from datetime import timedelta

import pytest
from celery import current_app
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from reviewqueue.alerts.models import Alert
from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.jobs import dispatch, leases
from reviewqueue.jobs.leases import MAX_ATTEMPTS, run_job
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline import ingest
from reviewqueue.pipeline.scoring import score_chunk
from reviewqueue.transactions.models import Batch, Transaction
from tests.support.api import run_jobs
from tests.support.payments import as_csv, payment
from tests.support.product import eventually

LONG_AGO = timezone.now() - timedelta(hours=1)


@pytest.fixture
def job(api):
    api.flag_from(0.5)
    api.store([payment(score=0.9)])
    return Job.objects.latest("pk")


def make_due():
    Job.objects.update(due_at=LONG_AGO)


def test_a_job_delivered_twice_takes_effect_once(job):
    run_job(job.pk, score_chunk)
    run_job(job.pk, lambda *_, **__: pytest.fail("ran again"))
    assert Alert.objects.count() == 1


def test_a_worker_that_lost_its_lease_stores_nothing(job):
    def outlived(lease, **arguments):
        make_due()
        run_job(job.pk, lambda *_, **__: None)
        score_chunk(lease, **arguments)

    run_job(job.pk, outlived)
    assert not Alert.objects.exists()
    make_due()
    run_jobs()
    assert Alert.objects.count() == 1


def test_a_job_that_keeps_failing_is_dead_lettered_where_an_admin_can_retry_it(
    api, job, admin, client
):
    def broken(lease, **arguments):
        raise RuntimeError("out of ink")

    for _ in range(MAX_ATTEMPTS):
        make_due()
        run_job(job.pk, broken)
    path = f"batches/{Batch.objects.latest('pk').pk}"
    assert api.get(path)["status"] == "failed"
    client.force_login(admin)
    assert "kept failing" in client.get("/").text
    assert "out of ink" in client.get(f"/{path}").text
    client.post(f"/{path}/retry")
    run_jobs()
    assert api.get(path)["alerts"] == 1


def test_a_job_that_kills_each_worker_is_dead_lettered(job):
    for _ in range(MAX_ATTEMPTS + 1):
        make_due()
        run_job(job.pk, lambda *_, **__: None)
    job.refresh_from_db()
    assert job.status == "parked"


def disk_is_full(lease, **arguments):
    raise OperationalError("database or disk is full")


def worker_dies(lease, **arguments):
    pass


def too_many_columns(lease, **arguments):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(["1"] * 40_000))


@pytest.fixture
def status_after(job, monkeypatch):
    """These attempts, a wait and a sweep."""
    monkeypatch.setattr(current_app, "send_task", lambda *_, **__: None)

    def status_after(handlers):
        for handler in handlers:
            make_due()
            run_job(job.pk, handler)
        dispatch.sweep()
        assert Job.objects.get(pk=job.pk).status == "parked"
        make_due()
        dispatch.sweep()
        return Job.objects.get(pk=job.pk).status

    return status_after


@pytest.mark.parametrize("last", [[disk_is_full], [worker_dies] * 2])
def test_payments_are_scored_unasked_once_a_full_disk_has_room(status_after, last):
    assert status_after([disk_is_full] * (MAX_ATTEMPTS - 1) + last) == "queued"
    run_jobs()
    assert Alert.objects.count() == 1


def test_a_command_with_no_worker_also_scores_what_a_full_disk_left(job):
    for _ in range(MAX_ATTEMPTS):
        make_due()
        run_job(job.pk, disk_is_full)
    call_command("score_batch", "--all")
    assert Alert.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_real_outage_is_recorded_as_one(status_after):
    def meets_an_outage(lease, **arguments):
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SELECT pg_terminate_backend(pg_backend_pid())")
            cursor.execute("PRAGMA max_page_count=1")
            try:
                Job.objects.create(arguments="x" * 50_000_000)
            finally:
                cursor.execute("PRAGMA max_page_count=1000000000")

    assert status_after([meets_an_outage] * MAX_ATTEMPTS) == "queued"


def test_a_statement_that_can_never_run_is_not_tried_for_ever(status_after):
    assert status_after([too_many_columns] * MAX_ATTEMPTS) == "parked"
    assert Job.objects.get(status="parked").error.startswith("OperationalError")


def test_an_earlier_outage_does_not_excuse_a_job_that_kills_each_worker(status_after):
    status_after([disk_is_full] * MAX_ATTEMPTS)
    assert status_after([worker_dies] * (MAX_ATTEMPTS + 1)) == "parked"


def test_the_sweep_sends_a_job_again_only_once_its_message_seems_lost(job, monkeypatch):
    sent = []
    monkeypatch.setattr(current_app, "send_task", lambda task, args, retry: sent.extend(args))
    dispatch.sweep()
    dispatch.sweep()
    assert sent == [job.pk]
    Job.objects.update(sent_at=LONG_AGO)
    dispatch.sweep()
    assert sent == [job.pk, job.pk]


def test_a_batch_cut_short_says_so_and_a_resend_completes_it(api, monkeypatch):
    text = as_csv([payment(f"t{number}", score=number) for number in range(INGEST_ROWS + 1000)])
    store = ingest.store_chunk

    def dies_on_the_second_chunk(batch, chunk):
        return store(batch, chunk) if not batch.received else 1 / 0

    monkeypatch.setattr(ingest, "store_chunk", dies_on_the_second_chunk)
    with pytest.raises(ZeroDivisionError):
        api.store(text)
    monkeypatch.undo()
    Batch.objects.update(progressed_at=LONG_AGO)
    make_due()
    assert "Send it again" in api.get(f"batches/{Batch.objects.get().pk}")["failure"]
    assert api.send(text)["accepted"] == 1000
    assert not Transaction.objects.filter(decision=None).exists()


@pytest.mark.django_db(transaction=True)
def test_a_slow_job_keeps_its_lease(job, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_TIME", timedelta(seconds=0.3))

    def slow(lease, **arguments):
        first_end = Job.objects.get(pk=job.pk).due_at
        eventually(lambda: Job.objects.get(pk=job.pk).due_at > first_end, seconds=20)
        score_chunk(lease, **arguments)

    run_job(job.pk, slow)
    assert Alert.objects.count() == 1
