"""Recording labels, and deciding which of a payment's labels stands."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.database.locks import lock_labels
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.transactions.models import DISPUTE, Label, LabelSource, Truth


class Statement(NamedTuple):
    """A label to be recorded. A blank value retracts."""

    external_id: str
    value: str
    source: str
    labelled_at: datetime | None
    reason: str = ""


class StandingLabel(NamedTuple):
    label_id: int
    value: str
    source: str


def standing_label(labels: Iterable[StandingLabel]) -> StandingLabel | None:
    """The one that stands of a payment's labels, which come in order of `ranked_at`, then id.

    Outcomes outrank verdicts, and within a rank the latest wins. A customer's "it was me" is the
    exception: a fraudster says that too, so it never overturns a fraud verdict.
    """
    latest = {each.source == LabelSource.VERDICT: each for each in labels if each.value != DISPUTE}
    verdict, outcome = (
        label if label and label.value else None for label in (latest.get(True), latest.get(False))
    )
    if verdict and outcome and verdict.value == Truth.FRAUD:
        denied = outcome.source == LabelSource.CUSTOMER and outcome.value == Truth.LEGITIMATE
        return verdict if denied else outcome
    return outcome or verdict


def labels_for(external_ids: Iterable[str]) -> dict[str, StandingLabel]:
    """The label that stands for each of these ids that has one."""
    by_payment = defaultdict(list)
    for external_id, *fields in _oldest_first(list(external_ids)).rows():
        by_payment[external_id].append(StandingLabel._make(fields))
    standing = {external_id: standing_label(labels) for external_id, labels in by_payment.items()}
    return {external_id: label for external_id, label in standing.items() if label}


@built_once
def _oldest_first(external_ids: Collection[str]) -> QuerySet[Label, Any]:
    stored = Label.objects.filter(among("external_id", external_ids)).order_by("ranked_at", "pk")
    return stored.values_list("external_id", "pk", "value", "source")


def append_labels(
    statements: Sequence[Statement],
    *,
    undated_at: Sequence[datetime] | None = None,
    are_late: bool = False,
    batch_id: int | None = None,
) -> None:
    """Store labels. An undated one ranks as of now, or as of its entry in `undated_at`."""
    lock_labels()
    now = timezone.now()
    fallbacks = undated_at or [now] * len(statements)
    insert_columns(
        Label,
        {name: [getattr(each, name) for each in statements] for name in Statement._fields}
        | {
            # Never later than now, or a wrong date would outrank every correction to come.
            "ranked_at": [
                min(each.labelled_at or fallback, now)
                for each, fallback in zip(statements, fallbacks, strict=True)
            ]
        },
        recorded_at=now,
        is_late=are_late,
        batch_id=batch_id,
    )


def without_repeats(statements: Sequence[Statement]) -> list[Statement]:
    """Drop what has been said before, so that sending an old file again overturns nothing."""
    if not statements:
        return []
    stored = Label.objects.filter(among("external_id", [each.external_id for each in statements]))
    said: set[Statement] = set()
    last_words: dict[str, dict[str, str]] = defaultdict(dict)

    def is_news(statement: Statement) -> bool:
        by_source = last_words[statement.external_id]
        if statement.value == DISPUTE:
            is_new = statement not in said
            said.add(statement)
            return is_new
        # The same label with a reason added is still the same label.
        statement = statement._replace(reason="")
        if statement.labelled_at is not None:
            if statement in said:
                return False
            said.add(statement)
        elif by_source.get(statement.source) == statement.value:
            return False
        if not statement.value:
            # It retracts what every source said, so any of them may say it again.
            by_source.clear()
        elif statement.source != LabelSource.VERDICT:
            # And now there is something to retract again.
            for source in [source for source, value in by_source.items() if not value]:
                del by_source[source]
        by_source[statement.source] = statement.value
        return True

    for row in stored.order_by("pk").values_list(*Statement._fields):
        is_news(Statement._make(row))
    return [each for each in statements if is_news(each)]
