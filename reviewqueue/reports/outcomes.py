"""Lists of late outcomes."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet

from reviewqueue.alerts.models import Alert
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import DISPUTE, Label, Transaction

VIEWS = {"all": "All", "unmatched": "Unmatched", "disputes": "Not about fraud"}


@dataclass(frozen=True)
class OutcomeRow:
    label: Label
    payment: Transaction | None
    alert_id: int | None
    stands: bool


@dataclass(frozen=True)
class Mismatch:
    count: int
    # The latest of each, to show how they differ.
    outcome_id: str | None
    payment_id: str | None


def late_outcomes(view: str, search: str = "") -> QuerySet[Label]:
    """Latest first."""
    outcomes = Label.objects.filter(is_late=True).order_by("-pk")
    if search:
        outcomes = outcomes.filter(external_id=search)
    if view == "disputes":
        return outcomes.filter(value=DISPUTE)
    if view == "unmatched":
        same = {"external_id": OuterRef("external_id")}
        retracted = Label.objects.filter(value="", pk__gte=OuterRef("pk"), **same)
        return outcomes.filter(~Exists(Transaction.objects.filter(**same)), ~Exists(retracted))
    return outcomes


def mismatch() -> Mismatch | None:
    """None if every outcome has its payment."""
    unmatched = late_outcomes("unmatched")
    if not (count := unmatched.count()):
        return None
    payments = Transaction.objects.order_by("-pk")
    ids = (each.values_list("external_id", flat=True).first() for each in (unmatched, payments))
    return Mismatch(count, *ids)


def outcome_rows(labels: list[Label]) -> list[OutcomeRow]:
    ids = {label.external_id for label in labels}
    payments = {each.external_id: each for each in Transaction.objects.filter(external_id__in=ids)}
    flagged = Alert.objects.filter(transaction__in=payments.values(), is_spot_check=False)
    alerts = dict(flagged.values_list("transaction__external_id", "pk"))
    standing = {each.label_id for each in labels_for(ids).values()}
    return [
        OutcomeRow(
            each, payments.get(each.external_id), alerts.get(each.external_id), each.pk in standing
        )
        for each in labels
    ]
