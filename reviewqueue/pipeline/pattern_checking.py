"""The job that looks for emerging patterns once a day, and raises checks on them."""

from collections.abc import Collection
from datetime import date

from django.db.models import F, Q

from reviewqueue.database.locks import screening_transaction
from reviewqueue.events.log import SYSTEM, record_event, record_events
from reviewqueue.jobs.dispatch import enqueue, unfinished_jobs
from reviewqueue.jobs.leases import Lease
from reviewqueue.patterns.checks import choose_checks, raise_checks, suspects_of
from reviewqueue.patterns.following import follow_patterns
from reviewqueue.patterns.models import Pattern, Search, SearchStatus
from reviewqueue.patterns.samples import read_sample
from reviewqueue.patterns.searches import due_among, latest_search, note_days, waiting_searches
from reviewqueue.pipeline.spot_checking import reasons_for
from reviewqueue.policy.policies import active_policy
from reviewqueue.transactions.models import Batch
from reviewqueue.transactions.team import current_team

PATTERN_TASK = "reviewqueue.check_patterns"
# An admin may change the others while a search goes on.
_COUNTED = [
    each.name
    for each in Pattern._meta.concrete_fields
    if each.name not in ("id", "dismissed_by", "dismissed_at")
]


def queue_pattern_checks(batch: Batch, days: Collection[date], lease: Lease, task: str) -> None:
    """Call as `task` screens live payments of these days. A batch waits for its last chunk."""
    is_due = note_days(days)
    if not batch.is_single and waiting_searches().exists():
        others = unfinished_jobs().filter(subject=batch.subject, task=task).exclude(pk=lease.job_id)
        is_whole = Q(is_stored=True) | Q(
            expected__lte=F("accepted") + F("duplicates") + F("rejected")
        )
        is_due = not others.exists() and Batch.objects.filter(is_whole, pk=batch.pk).exists()
    if is_due:
        enqueue(PATTERN_TASK, subject=batch.subject)


def check_patterns(lease: Lease) -> None:
    days = list(waiting_searches().values_list("day", flat=True))
    policy, due, before = active_policy(), due_among(days), _state()
    waiting = waiting_searches().filter(day__in=days)
    if not (policy and due):
        with screening_transaction():
            waiting.update(status=SearchStatus.SKIPPED)
            lease.finish()
        return

    # The slow part holds no lock.
    day, stored = max(due.days), read_sample(due.until)
    followed = follow_patterns(stored, day)
    chosen = choose_checks(followed, stored, policy, due.days)
    reasons = reasons_for(suspects_of(chosen))

    with screening_transaction():
        if _state() != before or waiting.count() < len(days):
            lease.run_again()
            return
        waiting.update(status=SearchStatus.SKIPPED)
        is_sampled = stored.sample.is_partial
        Search.objects.filter(day=day).update(status=SearchStatus.DONE, is_sampled=is_sampled)
        _store([each.pattern for each in followed])
        checks = raise_checks(chosen, reasons, policy, day)
        counts = {"patterns": len(followed), "checks": checks}
        record_event("pattern.searched", "patterns", actor=SYSTEM, day=str(day), **counts)
        lease.finish()


def _state() -> tuple[Search | None, int]:
    """Changes if another search ends, or payments are erased or withdrawn."""
    return latest_search(), current_team().rewrites


def _store(patterns: list[Pattern]) -> None:
    Pattern.objects.filter(is_current=True).update(is_current=False)
    Pattern.objects.bulk_update([each for each in patterns if each.pk], _COUNTED)
    new = Pattern.objects.bulk_create([each for each in patterns if not each.pk])
    found = [(each.subject, {"this_week": each.this_week}) for each in new]
    record_events("pattern.found", found, actor=SYSTEM)
