"""Taking back a whole upload of outcomes, except what another has said too."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Min, QuerySet
from django.utils import timezone

from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.database.locks import lock_labels, pipeline_transaction
from reviewqueue.database.reading import read_ids
from reviewqueue.database.selects import among
from reviewqueue.database.writing import insert_columns, update_column
from reviewqueue.events.log import record_event
from reviewqueue.ingest.saved_mappings import withdraw_mappings
from reviewqueue.jobs.leases import Lease, carry_out, enqueue_leased
from reviewqueue.transactions.commits import in_commits
from reviewqueue.transactions.labels import NewLabel
from reviewqueue.transactions.models import (
    Label,
    OutcomeUpload,
    Reference,
    RepeatedOutcome,
    Transaction,
)
from reviewqueue.transactions.organisation import note_rewrite

REMOVE_TASK = "reviewqueue.remove_outcomes"


def record_repeats(statements: Sequence[NewLabel], upload_id: int | None) -> None:
    """What comes again with no upload can be withdrawn with none."""
    said = {
        (x.external_id, x.source, x.value, x.stage, known_by)
        for x in statements
        for known_by in (x.labelled_at, x.dispute_id)
    }
    stored = Label.objects.filter(among("external_id", {x[0] for x in said}), upload_id__gt=0)
    repeated = [
        each.pk
        for each in stored.exclude(upload_id=upload_id or 0)
        for key in [(each.external_id, each.source, each.value, each.stage)]
        if (*key, each.labelled_at) in said or (each.dispute_id and (*key, each.dispute_id) in said)
    ]
    if upload_id:
        insert_columns(RepeatedOutcome, {"label_id": repeated}, upload_id=upload_id)
    else:
        Label.objects.filter(among("pk", repeated)).update(upload_id=None)


def withdraw_upload(upload: OutcomeUpload, *, actor: str) -> int:
    """Counts the outcomes that go. If this process dies, a worker removes the rest."""
    with pipeline_transaction():
        standing = OutcomeUpload.objects.filter(pk=upload.pk, withdrawn_at=None)
        if not standing.update(withdrawn_at=timezone.now()):
            return 0
        labels = _labels_of(upload.pk)
        count = labels.count() - _heirs(labels).count()
        withdraw_mappings(upload, actor=actor)
        record_event("labels.withdrawn", "labels", actor=actor, upload=upload.pk, count=count)
        (job,) = enqueue_leased(REMOVE_TASK, {f"upload:{upload.pk}": {"upload_id": upload.pk}})
    carry_out(job, remove_outcomes)
    return count


def remove_outcomes(lease: Lease, *, upload_id: int) -> None:
    labels = _labels_of(upload_id)
    for ids in in_commits(read_ids(labels).tolist()):
        with pipeline_transaction():
            lock_labels()
            _take_back(labels.filter(among("pk", ids)))
    repeats = RepeatedOutcome.objects.filter(upload=upload_id)
    for ids in in_commits(read_ids(repeats).tolist()):
        repeats.filter(among("pk", ids)).delete()
    rerank_alerts()
    lease.finish()


def _labels_of(upload_id: int) -> QuerySet[Label]:
    return Label.objects.filter(upload_id__gt=0, upload_id=upload_id)


def _heirs(labels: QuerySet[Label]) -> QuerySet[RepeatedOutcome, Any]:
    """Each label that a standing upload has repeated, and the first of those."""
    repeats = RepeatedOutcome.objects.filter(label_id__in=labels.values("pk"))
    return repeats.filter(upload__withdrawn_at=None).values_list("label_id").annotate(Min("upload"))


def _take_back(labels: QuerySet[Label]) -> None:
    update_column(Label, "upload_id", _heirs(labels))
    note_rewrite(Transaction.objects.filter(external_id__in=labels.values("external_id")))
    ids = list(labels.values_list("external_id", flat=True))
    labels.delete()
    # They may be why it matched wrongly.
    left = Label.objects.filter(among("external_id", ids), is_late=True)
    named = Reference.objects.filter(among("external_id", ids), is_from_outcome=True)
    named.exclude(external_id__in=left.values("external_id")).delete()
