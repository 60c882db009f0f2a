"""Filling a new entity type's column for stored payments, and emptying that of a removed one."""

from django.db.models import Max

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import among
from reviewqueue.database.writing import update_column
from reviewqueue.jobs.dispatch import enqueue, unfinished_jobs
from reviewqueue.jobs.leases import Lease
from reviewqueue.jobs.models import Job
from reviewqueue.transactions.attributes import as_sent
from reviewqueue.transactions.commits import rows_at_once
from reviewqueue.transactions.entities import value_in
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import OrganisationSettings, Transaction
from reviewqueue.transactions.organisation import current_organisation, note_rewrite

LINK_TASK, SUBJECT = "reviewqueue.link_payments", "linking:1"
# Checkout waits for one commit at most, and other jobs for one turn.
ROWS_A_COMMIT, COMMITS_A_TURN = 500, 40


def relink(column: str, entity: EntityType | None) -> None:
    """Begin on a column whose type has changed. Call inside `pipeline_transaction`."""
    _rewrite_some(column, entity, Transaction.objects.aggregate(last=Max("pk", default=0))["last"])
    start_linking()


def start_linking() -> None:
    """Safe to call at any time, from any number of workers."""
    if current_organisation().unlinked_until:
        with pipeline_transaction():
            if not unfinished_jobs().filter(subject=SUBJECT).exists():
                Job.objects.filter(subject=SUBJECT).delete()
                enqueue(LINK_TASK, subject=SUBJECT)


def link_payments(lease: Lease) -> None:
    if all(_link_some() for _ in range(COMMITS_A_TURN)):
        lease.run_again()
    else:
        lease.finish()


def finish_linking() -> None:
    """For work that would go wrong on half of the links, and may have no worker beside it."""
    while current_organisation().unlinked_until:
        _link_some()


def _link_some() -> bool:
    """One commit's worth. False if there was nothing to do."""
    with pipeline_transaction():
        organisation = current_organisation()
        if not organisation.unlinked_until:
            return False
        column, last_id = max(organisation.unlinked_until.items(), key=lambda each: each[1])
        by_column = {each.column: each for each in organisation.all_entity_types}
        _rewrite_some(column, by_column.get(column), last_id)
    return True


def _rewrite_some(column: str, entity: EntityType | None, last_id: int) -> None:
    most = rows_at_once(ROWS_A_COMMIT, with_indexes=True)
    ids = _fill(entity, last_id, most) if entity else _empty(column, most)
    unlinked = current_organisation().unlinked_until
    if len(ids) == most:
        unlinked[column] = min(ids) - 1
    else:
        unlinked.pop(column, None)
        note_rewrite()
    OrganisationSettings.objects.update(unlinked_until=unlinked)


def _fill(entity: EntityType, last_id: int, most: int) -> list[int]:
    """The latest first, since those are what analysts have before them."""
    stored = Transaction.objects.filter(pk__lte=last_id).order_by("-pk")
    rows = stored.values_list("pk", "attributes_json", "erased_at")[:most]
    values = ((pk, value_in(entity, as_sent(text))) for pk, text, erased in rows if not erased)
    update_column(Transaction, entity.column, [(pk, value) for pk, value in values if value])
    return [pk for pk, _, _ in rows]


def _empty(column: str, most: int) -> list[int]:
    filled = Transaction.objects.filter(**{f"{column}__gt": ""})
    ids = list(filled.values_list("pk", flat=True)[:most])
    Transaction.objects.filter(among("pk", ids)).update(**{column: ""})
    return ids
