"""Taking back a whole upload of outcomes, except what another has said too."""

from collections.abc import Sequence

from django.db.models import Min, QuerySet
from django.utils import timezone

from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.database.locks import lock_labels, pipeline_transaction
from reviewqueue.database.selects import among
from reviewqueue.database.writing import insert_columns, update_column
from reviewqueue.events.log import record_event
from reviewqueue.ingest.saved_mappings import withdraw_mappings
from reviewqueue.transactions.commits import rows_at_once
from reviewqueue.transactions.labels import NewLabel
from reviewqueue.transactions.models import (
    Label,
    OutcomeUpload,
    Reference,
    RepeatedOutcome,
    Transaction,
)
from reviewqueue.transactions.organisation import note_rewrite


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
    """Counts the outcomes that go. If it is cut short, the rest stand, to be withdrawn again."""
    count, standing = 0, OutcomeUpload.objects.filter(pk=upload.pk, withdrawn_at=None)
    labels = Label.objects.filter(upload_id__gt=0, upload_id=upload.pk)
    is_last = False
    while not is_last:
        with pipeline_transaction():
            lock_labels()
            if not standing.exists():
                break
            most = rows_at_once(CHUNK_ROWS)
            some = list(labels.values_list("pk", flat=True)[:most])
            if is_last := len(some) < most:
                standing.update(withdrawn_at=timezone.now())
                upload.repeats.all().delete()
                withdraw_mappings(upload, actor=actor)
            gone = _take_back(labels.filter(among("pk", some)), upload)
            record_event("labels.withdrawn", "labels", actor=actor, upload=upload.pk, count=gone)
        count += gone
    rerank_alerts()
    return count


def _take_back(labels: QuerySet[Label], upload: OutcomeUpload) -> int:
    """Those that another upload repeated become that one's."""
    repeats = RepeatedOutcome.objects.filter(label_id__in=labels.values("pk"))
    others = repeats.exclude(upload=upload).values_list("label_id").annotate(Min("upload"))
    update_column(Label, "upload_id", others)
    note_rewrite(Transaction.objects.filter(external_id__in=labels.values("external_id")))
    ids = list(labels.values_list("external_id", flat=True))
    labels.delete()
    # They may be why it matched wrongly.
    left = Label.objects.filter(among("external_id", ids), is_late=True)
    named = Reference.objects.filter(among("external_id", ids), is_from_outcome=True)
    named.exclude(external_id__in=left.values("external_id")).delete()
    return len(ids)
