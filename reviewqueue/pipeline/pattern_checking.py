"""The job that looks for emerging patterns once a day, and raises checks on them."""

import logging
from collections.abc import Collection
from datetime import date, timedelta

from django.db import DatabaseError
from django.db.models import F, Q
from django.utils import timezone

from reviewqueue.alerts.patterns.attacks import date_confirmations
from reviewqueue.alerts.patterns.checks import (
    ChosenCheck,
    alert_candidates,
    choose_checks,
    raise_checks,
)
from reviewqueue.alerts.patterns.models import Pattern, Search, SearchStatus
from reviewqueue.alerts.patterns.samples import read_sample
from reviewqueue.alerts.patterns.searches import (
    DueSearch,
    due_among,
    latest_search,
    note_days,
    waiting_searches,
)
from reviewqueue.alerts.patterns.tracking import follow_patterns
from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.database.locks import decision_transaction
from reviewqueue.events.log import SYSTEM, record_event, record_events
from reviewqueue.jobs.dispatch import enqueue, unfinished_jobs
from reviewqueue.jobs.leases import Lease
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.pipeline.spot_checking import reasons_for
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy
from reviewqueue.transactions.models import Batch
from reviewqueue.transactions.organisation import current_organisation

logger = logging.getLogger(__name__)

PATTERN_TASK, SUBJECT = "reviewqueue.check_patterns", "patterns:1"
PAUSE, LONGEST_WAIT = timedelta(seconds=0.25), timedelta(minutes=5)
# An admin may change the others while a search goes on.
_COUNTED = [
    each.name
    for each in Pattern._meta.concrete_fields
    if each.name not in ("id", "dismissed_by", "dismissed_at")
]


def queue_pattern_checks(batch: Batch, days: Collection[date], ending: Lease | None) -> None:
    """Call on deciding live payments of these days. A batch waits for its last job's `ending`."""
    is_due = note_days(days)
    if not ending:
        return
    if not batch.is_single and waiting_searches().exists():
        others = (
            unfinished_jobs()
            .filter(subject=batch.subject, task=SCORE_TASK)
            .exclude(pk__in=ending.job_ids)
        )
        is_whole = Q(is_stored=True) | Q(
            expected__lte=F("accepted") + F("duplicates") + F("rejected")
        )
        is_due = not others.exists() and Batch.objects.filter(is_whole, pk=batch.pk).exists()
    if is_due:
        # A large batch is done without it. A small one's sender may be waiting to see its checks.
        enqueue(PATTERN_TASK, subject=SUBJECT if batch.expected > INGEST_ROWS else batch.subject)


def check_patterns(lease: Lease) -> None:
    # Each small batch has one of these jobs, and together they must leave the worker time to score.
    others = Job.objects.filter(task=PATTERN_TASK, status=JobStatus.QUEUED, attempts=0)
    if _may_wait():
        due_at = timezone.now() + PAUSE * (1 + others.count())
        lease.end(status=JobStatus.QUEUED, due_at=due_at, attempts=0)
        return
    _search_if_due(lease)
    others.filter(due_at__gt=(now := timezone.now())).update(due_at=now)


def _search_if_due(lease: Lease) -> None:
    days = list(waiting_searches().values_list("day", flat=True))
    policy, due, before = active_policy(), due_among(days), _state()
    waiting = waiting_searches().filter(day__in=days)
    # The slow part holds no lock.
    if not (policy and due and (findings := _search(due, policy))):
        with decision_transaction():
            if policy and due:
                waiting.filter(day=max(due.days)).update(status=SearchStatus.FAILED)
            waiting.update(status=SearchStatus.SKIPPED)
            lease.finish()
        return
    day, (patterns, chosen, is_sampled) = max(due.days), findings
    reasons = reasons_for(alert_candidates(chosen))

    with decision_transaction():
        if _state() != before or waiting.count() < len(days):
            lease.run_again()
            return
        waiting.update(status=SearchStatus.SKIPPED)
        Search.objects.filter(day=day).update(
            status=SearchStatus.DONE, is_sampled=is_sampled, done_at=timezone.now()
        )
        # This one has done their work.
        Job.objects.filter(subject=SUBJECT, status=JobStatus.DEAD_LETTERED).delete()
        _store(patterns)
        date_confirmations(day)
        checks = raise_checks(chosen, reasons, policy, day)
        counts = {"patterns": len(patterns), "checks": checks}
        record_event("pattern.searched", SUBJECT, actor=SYSTEM, day=str(day), **counts)
        lease.finish()


def _may_wait() -> bool:
    """Payments that are to be scored come first, and one search then serves all their days."""
    now = timezone.now()
    if waiting_searches().filter(done_at__lt=now - LONGEST_WAIT).exists():
        return False
    arriving = Batch.objects.filter(is_stored=False, progressed_at__gt=now - timedelta(seconds=2))
    scoring = unfinished_jobs().filter(Q(status=JobStatus.RUNNING) | Q(due_at__lte=now))
    return arriving.exists() or scoring.filter(task=SCORE_TASK).exists()


def _search(
    due: DueSearch, policy: Policy
) -> tuple[list[Pattern], dict[int, ChosenCheck], bool] | None:
    """The patterns, the payments to check, and whether only a sample was read."""
    try:
        stored = read_sample(due.until)
        followed = follow_patterns(stored, max(due.days))
        chosen = choose_checks(followed, stored, policy, due.days)
    except DatabaseError:
        raise
    except Exception:
        logger.exception("The search for patterns failed. It must not fail a batch that is scored.")
        return None
    return [each.pattern for each in followed], chosen, stored.sample.is_partial


def _state() -> tuple[Search | None, int]:
    """Changes if another search ends, or payments are erased or withdrawn."""
    return latest_search(), current_organisation().rewrites


def _store(patterns: list[Pattern]) -> None:
    Pattern.objects.filter(is_current=True).update(is_current=False)
    Pattern.objects.bulk_update([each for each in patterns if each.pk], _COUNTED)
    new = Pattern.objects.bulk_create([each for each in patterns if not each.pk])
    found = [(each.subject, {"this_week": each.this_week}) for each in new]
    record_events("pattern.found", found, actor=SYSTEM)
