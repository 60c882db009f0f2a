"""Blanking what is personal in payments, notes and rejected rows."""

import re
from collections.abc import Collection, Iterable

from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.alerts.models import Alert, Note
from reviewqueue.alerts.reranking import end_holds
from reviewqueue.alerts.rings.refreshing import leave_rings
from reviewqueue.database.locks import lock_labels
from reviewqueue.database.reading import read_frame
from reviewqueue.database.selects import among
from reviewqueue.database.writing import update_column
from reviewqueue.ingest.idempotency import drop_errors_from_first_reply
from reviewqueue.ingest.suppression import BLANKED_FIELDS, impersonal_part
from reviewqueue.transactions.brands import BRAND, brands_of
from reviewqueue.transactions.models import Label, RejectedRow, RowError, Transaction
from reviewqueue.transactions.organisation import current_organisation

ERASED = "[erased]"


def erase_payments(ids: Collection[int]) -> None:
    """Call inside `pipeline_transaction`. Digests stay, so a resend is a duplicate."""
    lock_labels()
    payments = Transaction.objects.filter(among("pk", ids))
    cards = read_frame(payments, id="pk", brand=BRAND)
    for brand, theirs in cards.groupby(brands_of(cards["brand"]))["id"]:
        if brand:
            Transaction.objects.filter(among("pk", theirs.tolist())).update(erased_brand=brand)
    changes = dict.fromkeys(BLANKED_FIELDS, "")
    if (organisation := current_organisation()).impersonal_attributes:
        stored = payments.values_list("pk", "attributes_json")
        kept = [(pk, impersonal_part(attributes, organisation)) for pk, attributes in stored]
        update_column(Transaction, "attributes_json", kept)
    else:
        changes["attributes_json"] = "{}"
    payments.update(**changes, erased_at=timezone.now())

    alerts = Alert.objects.filter(among("transaction", ids))
    linked = Alert.objects.filter(among("fraud_id", ids), fraud_id__isnull=False)
    both = Alert.objects.filter(
        among("pk", [pk for some in (alerts, linked) for pk in some.values_list("pk", flat=True)])
    )
    list(both.order_by("pk").select_for_update().values_list("pk"))
    end_holds(both)
    # Reasons quote the payment's values.
    alerts.update(reasons=[])
    erase_notes(Note.objects.filter(alert__in=alerts))
    erase_notes(Note.objects.filter(among("transaction", ids)))
    leave_rings(ids)
    erase_reasons(Label.objects.filter(external_id__in=payments.values("external_id")))


def erase_notes(notes: QuerySet[Note]) -> int:
    """The rows stay, since events name them."""
    return notes.exclude(text=ERASED, value="").update(text=ERASED, value="")


def without(mention: re.Pattern[str], texts: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Those of the texts, by id, that had it."""
    return [(pk, mention.sub(ERASED, text)) for pk, text in texts if mention.search(text)]


def erase_reasons(labels: QuerySet[Label]) -> None:
    labels.exclude(reason="").update(reason="")


def erase_rejected_rows(batch_id: int, rows: Collection[int]) -> None:
    """With the errors that quote them. The batch still counts them as rejected."""
    for model in (RejectedRow, RowError):
        model.objects.filter(among("row", rows), batch_id=batch_id).delete()
    gone = set(rows)
    drop_errors_from_first_reply(batch_id, lambda row: row in gone)
