"""What a withdrawn batch leaves to the batches that sent the same payments."""

from collections import Counter, defaultdict
from collections.abc import Collection

from django.db.models import F

from reviewqueue.database.chunks import CHUNK_ROWS, chunked
from reviewqueue.database.selects import among
from reviewqueue.jobs.dispatch import enqueue
from reviewqueue.pipeline.scoring import SCORE_TASK, Span
from reviewqueue.transactions.duplicates import runs, sent_again
from reviewqueue.transactions.models import Batch, Label, Transaction


def next_batches(ids: Collection[int], batch: Batch) -> dict[Batch, list[int]]:
    """Those of its payments that another batch sent too, by the one that would get them."""
    theirs = defaultdict(list)
    for pk, (first, *_) in sent_again(ids, besides=batch).items():
        theirs[first.batch_id].append(pk)
    return {each: theirs[each.pk] for each in Batch.objects.filter(among("pk", theirs))}


def payments_that_stay(batch: Batch) -> Counter[Batch]:
    counts: Counter[Batch] = Counter()
    for ids in chunked(batch.transactions.order_by("pk").values_list("pk", flat=True).iterator()):
        counts.update({other: len(some) for other, some in next_batches(ids, batch).items()})
    return counts


def pass_on_payments(ids: Collection[int], batch: Batch) -> None:
    """As if it had been the first to send them. Call inside `pipeline_transaction`."""
    Transaction.objects.filter(among("pk", ids)).update(batch=batch)
    Batch.objects.filter(pk=batch.pk).update(
        accepted=F("accepted") + len(ids), duplicates=F("duplicates") - len(ids), erased_at=None
    )
    unscreened = Transaction.objects.filter(among("pk", ids), screening=None)
    for run in runs(list(unscreened.values_list("pk", flat=True))):
        enqueue(SCORE_TASK, subject=batch.subject, **Span(run[0], run[-1])._asdict())


def pass_on_labels(batch: Batch) -> None:
    """A label that another batch only repeated was not stored again."""
    labels = Label.objects.filter(batch_id=batch.pk, payment__isnull=False)
    for some in chunked(list(labels.values_list("pk", "payment__pk", "value")), CHUNK_ROWS):
        senders, theirs = sent_again({pk for _, pk, _ in some}, besides=batch), defaultdict(list)
        for label, pk, value in some:
            if same := next((each for each in senders.get(pk, ()) if each.label == value), None):
                theirs[same.batch_id].append(label)
        for batch_id, ids in theirs.items():
            Label.objects.filter(among("pk", ids)).update(batch_id=batch_id)
