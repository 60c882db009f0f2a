"""The label that analysts' verdicts and reports give a payment."""

from collections.abc import Collection

from django.utils import timezone

from reviewqueue.alerts.models import Alert, Answer, PaymentReport
from reviewqueue.transactions.labels import NewLabel, append_labels
from reviewqueue.transactions.models import Label, LabelSource, Transaction

VERDICT = LabelSource.VERDICT.value


def relabel(payments: Collection[Transaction]) -> set[int]:
    """Bring each one's in line with what stands. Returns the ids of those that it says are fraud.

    The latest word counts. Hold the lock on labels.
    """
    ids = {each.pk: each.external_id for each in payments}
    decided = Alert.objects.filter(transaction__in=ids, verdict__isnull=False)
    reports = PaymentReport.objects.filter(transaction__in=ids, undone_at=None)
    words = [
        *(
            (*row, VERDICT)
            for row in decided.values_list("verdict__given_at", "transaction", "verdict__answer")
        ),
        *reports.values_list("given_at", "transaction", "answer", "source"),
    ]
    wanted = dict.fromkeys(ids, "")
    for _, pk, answer, source in sorted(words):
        if source == VERDICT:
            wanted[pk] = "" if answer == Answer.UNSURE else answer
        # A customer's "it was me" outranks no fraud verdict, unless an analyst vouches for it.
        elif (wanted[pk], answer) == (Answer.FRAUD, Answer.LEGITIMATE):
            wanted[pk] = ""
    stored = Label.objects.filter(external_id__in=ids.values(), source=VERDICT).order_by("pk")
    said, now = dict(stored.values_list("external_id", "value")), timezone.now()
    append_labels(
        [
            NewLabel(id, wanted[pk], VERDICT, now)
            for pk, id in ids.items()
            if wanted[pk] != said.get(id, "")
        ]
    )
    return {pk for pk, label in wanted.items() if label == Answer.FRAUD}
