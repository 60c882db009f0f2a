"""What a withdrawn batch leaves to the batches that sent the same payments."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from django.db.models import F, QuerySet

from reviewqueue.database.chunks import chunked
from reviewqueue.database.selects import among
from reviewqueue.ingest.duplicates import runs, sent_again
from reviewqueue.jobs.dispatch import enqueue
from reviewqueue.pipeline.spans import Span
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.registry.models import Score
from reviewqueue.registry.scores import store_scores
from reviewqueue.registry.versions import external_version
from reviewqueue.transactions.models import Batch, DuplicateRange, Label, PaymentStatus, Transaction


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


def pass_on_payments(ids: Collection[int], batch: Batch, *, withdrawn: Batch) -> None:
    """As if it had been the first to send them. Call inside `pipeline_transaction`."""
    Transaction.objects.filter(among("pk", ids)).update(batch=batch)
    Batch.objects.filter(pk=batch.pk).update(
        accepted=F("accepted") + len(ids), duplicates=F("duplicates") - len(ids), erased_at=None
    )
    without_decision = Transaction.objects.filter(among("pk", ids), decision=None)
    undecided = list(without_decision.values_list("pk", flat=True))
    _take_its_word({pk: some[0] for pk, some in sent_again(undecided, besides=withdrawn).items()})
    for run in runs(undecided):
        enqueue(SCORE_TASK, subject=batch.subject, **Span(run[0], run[-1]).arguments)


def _take_its_word(ranges: Mapping[int, DuplicateRange]) -> None:
    """The status and the own score that a payment first came with may be what was wrong."""
    authorised = [pk for pk, each in ranges.items() if each.status == PaymentStatus.AUTHORISED]
    Transaction.objects.filter(among("pk", authorised), arrived_authorised=False).update(
        arrived_authorised=True, status=PaymentStatus.AUTHORISED
    )
    sent = {pk: each.scores[pk - each.first_id] for pk, each in ranges.items() if each.scores}
    if scores := {pk: each for pk, each in sent.items() if each is not None}:
        Score.objects.filter(among("transaction", scores), version=external_version()).delete()
        store_scores(external_version(), scores)


def pass_on_labels(labels: QuerySet[Label], batch: Batch) -> None:
    """A label of the batch's that another only repeated was not stored again."""
    some = list(labels.filter(payment__isnull=False).values_list("pk", "payment__pk", "value"))
    senders, theirs = sent_again({pk for _, pk, _ in some}, besides=batch), defaultdict(list)
    for label, pk, value in some:
        if same := next((each for each in senders.get(pk, ()) if each.label == value), None):
            theirs[same.batch_id].append(label)
    for batch_id, ids in theirs.items():
        Label.objects.filter(among("pk", ids)).update(batch_id=batch_id)
