"""The Celery tasks. Each is given a job's id, and is safe to deliver twice."""

from celery import shared_task

from reviewqueue.connectors.stripe.backfill import BACKFILL_TASK, fetch_history
from reviewqueue.jobs.leases import run_job
from reviewqueue.pipeline.outcome_uploads import REMOVE_TASK, remove_outcomes
from reviewqueue.pipeline.pattern_checking import PATTERN_TASK, check_patterns
from reviewqueue.pipeline.runs import TRAIN_TASK
from reviewqueue.pipeline.scoring import score_chunk
from reviewqueue.pipeline.spot_checking import SPOT_CHECK_TASK, spot_check
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.pipeline.withdrawal import WITHDRAW_TASK, remove_payments
from reviewqueue.privacy.retention import RETENTION_TASK, apply_retention
from reviewqueue.reports.rules.jobs import BACKTEST_TASK, run_backtest
from reviewqueue.transactions.linking import LINK_TASK, link_payments
from reviewqueue.worker.trainer import supervise_training


@shared_task(name=SCORE_TASK)  # type: ignore[untyped-decorator]
def score_chunk_task(job_id: int) -> None:
    run_job(job_id, score_chunk)


@shared_task(name=SPOT_CHECK_TASK)  # type: ignore[untyped-decorator]
def spot_check_task(job_id: int) -> None:
    run_job(job_id, spot_check)


@shared_task(name=PATTERN_TASK)  # type: ignore[untyped-decorator]
def pattern_task(job_id: int) -> None:
    run_job(job_id, check_patterns)


@shared_task(name=WITHDRAW_TASK)  # type: ignore[untyped-decorator]
def withdraw_task(job_id: int) -> None:
    run_job(job_id, remove_payments)


@shared_task(name=REMOVE_TASK)  # type: ignore[untyped-decorator]
def remove_outcomes_task(job_id: int) -> None:
    run_job(job_id, remove_outcomes)


@shared_task(name=TRAIN_TASK)  # type: ignore[untyped-decorator]
def train_task(job_id: int) -> None:
    run_job(job_id, supervise_training)


@shared_task(name=RETENTION_TASK)  # type: ignore[untyped-decorator]
def retention_task(job_id: int) -> None:
    run_job(job_id, apply_retention)


@shared_task(name=LINK_TASK)  # type: ignore[untyped-decorator]
def link_task(job_id: int) -> None:
    run_job(job_id, link_payments)


@shared_task(name=BACKTEST_TASK)  # type: ignore[untyped-decorator]
def backtest_task(job_id: int) -> None:
    run_job(job_id, run_backtest)


@shared_task(name=BACKFILL_TASK)  # type: ignore[untyped-decorator]
def backfill_task(job_id: int) -> None:
    run_job(job_id, fetch_history)
