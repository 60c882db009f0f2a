"""Stored payments as frames, for training and for figures."""

import numpy as np
import pandas as pd

from reviewqueue.database import read_frame
from reviewqueue.transactions.completeness import complete_period
from reviewqueue.transactions.labels import StandingLabel, standing_label
from reviewqueue.transactions.models import (
    LabelSource,
    PaymentStatus,
    Transaction,
    TransactionQuerySet,
    Truth,
)
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN
from scoring.estimates import fair_sample

RECENT_DAYS = 28


def labelled_frame(payments: TransactionQuerySet, **more_columns: str) -> pd.DataFrame:
    """The reviewable payments, in time order, with what is known of each.

    Columns: `id`, `occurred_at`, `amount` in the reporting currency, `is_history`, `label` as in
    `scoring.arrays`, and `fair` where the label can stand for the other payments of its day.
    """
    joined = read_frame(
        payments.reviewable().converted(),
        id="pk",
        occurred_at="occurred_at",
        amount="reporting_amount",
        is_history="batch__is_history",
        status="status",
        alert_status="alert__status",
        label_id="labels__pk",
        value="labels__value",
        source="labels__source",
        ranked_at="labels__ranked_at",
        **more_columns,
    ).astype({"id": np.int64, "amount": np.int64, "is_history": bool})
    frame = _one_row_a_payment(joined).sort_values(["occurred_at", "id"], ignore_index=True)
    said = [frame["value"] == truth.value for truth in (Truth.FRAUD, Truth.LEGITIMATE)]
    labels = np.select(said, [FRAUD, LEGITIMATE], UNKNOWN)

    # History and live payments of one day came by their labels differently, so they are apart.
    day = frame["occurred_at"].astype(np.int64) // (86_400 * 10**6)
    fair = fair_sample(
        (2 * day + frame["is_history"]).to_numpy(),
        labels,
        imported=(frame["source"] == LabelSource.IMPORT.value).to_numpy(),
        from_verdict=(frame["source"] == LabelSource.VERDICT.value).to_numpy(),
    )
    if period := complete_period():
        is_old = (frame["occurred_at"] <= period.end).to_numpy()
        is_complete = is_old & (frame["occurred_at"] >= period.start).to_numpy()
        # A payment that was stopped could bring no chargeback, so its silence says nothing.
        went_through = (frame["status"] == PaymentStatus.AUTHORISED.value).to_numpy()
        is_held = frame["alert_status"].isin(["expired", "escalated"]).to_numpy()
        is_silent = (labels == UNKNOWN) & went_through & ~is_held
        labels = np.where(is_complete & is_silent, LEGITIMATE, labels)
        # Younger rows go, of both classes: their frauds alone would inflate every score.
        fair = is_old & (labels != UNKNOWN) & (is_complete | fair)
        # An expired or unsure alert is never taken as legitimate, so its chargeback is no sample.
        fair &= ~is_held | (frame["source"] == LabelSource.IMPORT.value).to_numpy()
    kept = frame[["id", "occurred_at", "amount", "is_history", *more_columns]]
    return kept.assign(label=labels, fair=fair)


def _one_row_a_payment(joined: pd.DataFrame) -> pd.DataFrame:
    has_several = joined["id"].duplicated(keep=False)
    several = joined[has_several].sort_values(["ranked_at", "label_id"])
    by_payment: dict[int, list[StandingLabel]] = {}
    for pk, *label in zip(
        *(several[name].tolist() for name in ("id", "label_id", "value", "source")), strict=True
    ):
        by_payment.setdefault(pk, []).append(StandingLabel._make(label))
    # Where none stands, there is a retraction, whose blank value says so.
    winners = [
        (standing_label(labels) or next(each for each in labels if not each.value)).label_id
        for labels in by_payment.values()
    ]
    return joined[~has_several | joined["label_id"].isin(winners)]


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
