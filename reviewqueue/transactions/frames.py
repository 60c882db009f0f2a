"""Stored payments as frames, for training and for figures."""

import numpy as np
import pandas as pd

from reviewqueue.database import read_frame
from reviewqueue.transactions.labels import standing_labels
from reviewqueue.transactions.models import (
    Label,
    LabelSource,
    Transaction,
    TransactionQuerySet,
    Truth,
)
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN
from scoring.estimates import fair_sample

RECENT_DAYS = 28


def labelled_frame(payments: TransactionQuerySet, **more_columns: str) -> pd.DataFrame:
    """The reviewable payments, in time order, with what is known of each.

    Columns: `id`, `occurred_at`, `amount` in the reporting currency, `label` as in
    `scoring.arrays`, and `fair` where the label can stand for the other payments of its day.
    """
    frame = read_frame(
        payments.reviewable().converted(),
        id="pk",
        external_id="external_id",
        occurred_at="occurred_at",
        amount="reporting_amount",
        is_history="batch__is_history",
        **more_columns,
    ).astype({"id": np.int64, "amount": np.int64, "is_history": bool})
    standing = standing_labels(Label.objects.filter(external_id__in=payments.values("external_id")))
    labels = [standing.get(external_id) for external_id in frame.pop("external_id").tolist()]
    codes: dict[str, int] = {Truth.FRAUD.value: FRAUD, Truth.LEGITIMATE.value: LEGITIMATE}
    sources = np.array([label.source if label else "" for label in labels], dtype=object)
    frame["label"] = np.array([codes[each.value] if each else UNKNOWN for each in labels], np.int64)

    # History and live payments of one day came by their labels differently, so they are apart.
    day = frame["occurred_at"].astype(np.int64) // (86_400 * 10**6)
    frame["fair"] = fair_sample(
        (2 * day + frame["is_history"]).to_numpy(),
        frame["label"].to_numpy(),
        imported=sources == LabelSource.IMPORT.value,
        from_verdict=sources == LabelSource.VERDICT.value,
    )
    return frame.sort_values(["occurred_at", "id"], ignore_index=True)


def payments_per_day() -> float:
    """The mean of the latest 28 days that had any reviewable payments."""
    payments = Transaction.objects.reviewable()
    counts: list[int] = []
    remaining = payments
    # Stepping from day to day by the index skips the gap between old history and today.
    while len(counts) < RECENT_DAYS + 2 and (
        latest := remaining.order_by("-occurred_at").values_list("occurred_at", flat=True).first()
    ):
        midnight = latest.replace(hour=0, minute=0, second=0, microsecond=0)
        counts.append(remaining.filter(occurred_at__gte=midnight).count())
        remaining = payments.filter(occurred_at__lt=midnight)
    # The first and the last day may be cut short.
    return float(np.mean(counts[1:-1])) if len(counts) > 2 else max(counts, default=0)
