"""Recording labels, and deciding which of a payment's labels stands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.database import insert_columns
from reviewqueue.transactions.models import Label, LabelSource, Truth


class Statement(NamedTuple):
    """A label to be recorded. A blank value retracts."""

    external_id: str
    value: str
    source: str
    labelled_at: datetime | None


class StandingLabel(NamedTuple):
    label_id: int
    value: str
    source: str
    labelled_at: datetime | None


def standing_labels(labels: QuerySet[Label]) -> dict[str, StandingLabel]:
    """The label that stands for each id, given all the labels of those ids.

    Outcomes outrank verdicts, and within a rank the latest wins. A customer's "it was me" is the
    exception: a fraudster says that too, so it never overturns a fraud verdict.
    """
    verdicts: dict[str, StandingLabel] = {}
    outcomes: dict[str, StandingLabel] = {}
    in_order = labels.order_by("ranked_at", "pk")
    for external_id, *fields in in_order.values_list(
        "external_id", "pk", "value", "source", "labelled_at"
    ):
        label = StandingLabel._make(fields)
        rank = verdicts if label.source == LabelSource.VERDICT else outcomes
        if label.value:
            rank[external_id] = label
        else:
            rank.pop(external_id, None)
    standing = verdicts | outcomes
    for external_id, verdict in verdicts.items():
        outcome = standing[external_id]
        denied = outcome.source == LabelSource.CUSTOMER and outcome.value == Truth.LEGITIMATE
        if denied and verdict.value == Truth.FRAUD:
            standing[external_id] = verdict
    return standing


def labels_for(external_ids: Iterable[str]) -> dict[str, StandingLabel]:
    return standing_labels(Label.objects.filter(external_id__in=external_ids))


def append_labels(
    statements: Sequence[Statement], *, undated_at: Sequence[datetime] | None = None
) -> None:
    """Store labels. An undated one ranks as of now, or as of its entry in `undated_at`."""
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
    )


def without_repeats(statements: Sequence[Statement]) -> list[Statement]:
    """Drop what has been said before, so that sending an old file again overturns nothing."""
    stored = Label.objects.filter(external_id__in={each.external_id for each in statements})
    dated: set[Statement] = set()
    last_words: dict[str, dict[str, str]] = defaultdict(dict)

    def is_news(statement: Statement) -> bool:
        by_source = last_words[statement.external_id]
        if statement.labelled_at is not None:
            if statement in dated:
                return False
            dated.add(statement)
        elif by_source.get(statement.source) == statement.value:
            return False
        if not statement.value:
            # It retracts what every source said, so any of them may say it again.
            by_source.clear()
        by_source[statement.source] = statement.value
        return True

    for row in stored.order_by("pk").values_list(*Statement._fields):
        is_news(Statement._make(row))
    return [each for each in statements if is_news(each)]
