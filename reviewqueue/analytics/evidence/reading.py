"""Reading payments, and all that has become of them, into columns."""

from collections.abc import Mapping
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from reviewqueue.analytics.evidence.columns import Columns, Review, Ruled
from reviewqueue.analytics.evidence.extras import Extras
from reviewqueue.database.reading import read_frame
from reviewqueue.transactions.days import day_numbers
from reviewqueue.transactions.labels import EffectiveLabel, effective_label
from reviewqueue.transactions.models import (
    Label,
    LabelSource,
    PaymentStatus,
    TransactionQuerySet,
    Truth,
)
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN, Ints, Mask
from scoring.evaluation.knowledge import Source

_TRUTHS = {Truth.FRAUD.value: FRAUD, Truth.LEGITIMATE.value: LEGITIMATE}
_SOURCES = {source.value: Source[source.name] for source in LabelSource}
_UNDECIDED = {"open": Review.OPEN, "escalated": Review.STALLED, "expired": Review.STALLED}
_DECIDED = {"fraud": Review.FRAUD, "legitimate": Review.LEGITIMATE}


def new_columns(payments: TransactionQuerySet, zone: ZoneInfo) -> Columns:
    frame = read_frame(
        payments.order_by("pk"),
        id="pk",
        occurred_at="occurred_at",
        sent="amount",
        amount="reporting_amount",
        is_history="batch__is_history",
        arrived_authorised="arrived_authorised",
        status="status",
    )
    times, is_history = microseconds(frame["occurred_at"]), frame["is_history"].astype(bool)
    return Columns.of(
        _ids(frame),
        times=times,
        periods=2 * day_numbers(times // 10**6, zone) + is_history,
        amounts=frame["amount"].fillna(0),
        is_history=is_history,
        is_reviewable=frame["arrived_authorised"].astype(bool) & (frame["sent"] >= 0),
        is_converted=frame["amount"].notna(),
        went_through=frame["status"] == PaymentStatus.AUTHORISED.value,
    )


def with_statuses(columns: Columns, payments: TransactionQuerySet) -> Columns:
    frame = read_frame(payments, id="pk", status="status")
    went_through = frame["status"] == PaymentStatus.AUTHORISED.value
    return columns.updated(_ids(frame), went_through=went_through)


def read_labels(labels: QuerySet[Label]) -> pd.DataFrame:
    """Give all of a payment's labels, or none. `id` is missing where no payment has come."""
    return read_frame(
        labels,
        id="payment__pk",
        label_id="pk",
        external_id="external_id",
        is_late="is_late",
        value="value",
        source="source",
        ranked_at="ranked_at",
        labelled_at="labelled_at",
        recorded_at="recorded_at",
    )


def are_retracted(labels: pd.DataFrame) -> Mask:
    """Which labels a retraction of their payment's outcomes outranks."""
    retracts = (labels["value"] == "") & (labels["source"] != LabelSource.VERDICT.value)
    theirs = labels[labels["external_id"].isin(labels["external_id"][retracts])]
    latest_first = theirs.sort_values(["ranked_at", "label_id"], ascending=False)
    is_retracted = retracts[latest_first.index].groupby(latest_first["external_id"]).cummax()
    return np.asarray(is_retracted.reindex(labels.index, fill_value=False), bool)


def with_labels(columns: Columns, labels: pd.DataFrame) -> Columns:
    labels = labels[labels["id"].notna()]
    if labels.empty:
        return columns
    frame = _one_row_a_payment(labels)
    truths = _coded(frame["value"], _TRUTHS, UNKNOWN)
    return columns.updated(
        _ids(frame),
        labels=truths,
        sources=np.where(truths == UNKNOWN, Source.NONE, _coded(frame["source"], _SOURCES, 0)),
        charged_back_seconds=_first_chargebacks(labels).reindex(frame["id"], fill_value=0),
    )


def with_decisions(columns: Columns, payments: TransactionQuerySet, extras: Extras) -> Columns:
    frame = read_frame(
        payments.filter(decision__isnull=False),
        id="pk",
        policy="decision__policy",
        version="decision__policy__version",
        is_probability="decision__policy__version__is_calibrated",
        score="decision__score",
        flagged="decision__flagged",
        ruling="decision__ruling",
        overruled="decision__overruled",
        band="decision__band",
        probability="decision__draw_probability",
    )
    was_trained_on = np.zeros(len(frame), bool)
    for version, ids in frame.groupby("version")["id"]:
        was_trained_on[ids.index] = extras.were_trained_on(int(version), ids.to_numpy())
    flagged, overruled = (frame[name].to_numpy(bool) for name in ("flagged", "overruled"))
    ruled = [overruled & flagged, overruled, flagged & (frame["ruling"] != "").to_numpy(bool)]
    return columns.updated(
        _ids(frame),
        policies=frame["policy"],
        live_scores=frame["score"],
        is_probability=frame["is_probability"],
        by_threshold=flagged & ~overruled,
        ruled=np.select(ruled, [Ruled.RAISED, Ruled.SUPPRESSED, Ruled.AGREED], Ruled.NONE),
        was_trained_on=was_trained_on,
        bands=frame["band"].astype(float).fillna(-1),
        weights=(1 / frame["probability"].astype(float)).fillna(0),
    )


def with_alerts(columns: Columns, payments: TransactionQuerySet) -> Columns:
    # A row for each verdict ever given, and one for an alert with none.
    frame = read_frame(
        payments,
        id="pk",
        status="alert__status",
        fallback="alert__fallback",
        pattern="alert__pattern_check__pattern",
        answer="alert__verdict__answer",
        decided_at="alert__verdict__given_at",
        given="alert__verdicts__pk",
        undone_at="alert__verdicts__undone_at",
        second="alert__verdicts__second_review__answer",
    )
    looks = (frame["given"].notna() & frame["undone_at"].isna()).astype(int)
    looks += frame["second"].notna() & (frame["second"] != "")
    frame = frame.assign(looks=looks.groupby(frame["id"]).transform("sum")).drop_duplicates("id")
    reviews = np.where(
        frame["status"] == "decided",
        _coded(frame["answer"], _DECIDED, Review.CLOSED),
        _coded(frame["status"].mask(frame["fallback"] == "approve", ""), _UNDECIDED, Review.CLOSED),
    )
    return columns.updated(
        _ids(frame),
        reviews=reviews,
        patterns=frame["pattern"].astype(float).fillna(0),
        times_reviewed=frame["looks"],
        decided_seconds=_seconds(frame["decided_at"]),
    )


def microseconds(times: pd.Series) -> Ints:
    return np.asarray(times.astype(np.int64))


def _seconds(times: pd.Series) -> Ints:
    return np.maximum(microseconds(times), 0) // 10**6


def _ids(frame: pd.DataFrame) -> Ints:
    return np.asarray(frame["id"], np.int64)


def _coded(texts: pd.Series, codes: Mapping[str, int], otherwise: int) -> Ints:
    return np.select([texts == text for text in codes], list(codes.values()), otherwise)


def _first_chargebacks(labels: pd.DataFrame) -> pd.Series:
    is_fraud = (labels["value"] == Truth.FRAUD.value) & ~are_retracted(labels)
    frauds = labels[is_fraud & (labels["source"] == LabelSource.CHARGEBACK.value)]
    # One that was sent again ranks after its retraction, but keeps its date.
    dated = frauds["labelled_at"].where(
        frauds["labelled_at"] < frauds["ranked_at"], frauds["ranked_at"]
    )
    return pd.Series(_seconds(dated), index=frauds["id"]).groupby(level=0).min()


def _one_row_a_payment(labels: pd.DataFrame) -> pd.DataFrame:
    has_several = labels["id"].duplicated(keep=False)
    several = labels[has_several].sort_values(["ranked_at", "label_id"])
    by_payment: dict[int, list[EffectiveLabel]] = {}
    for pk, *label in zip(
        *(several[name].tolist() for name in ("id", "label_id", "value", "source")), strict=True
    ):
        by_payment.setdefault(pk, []).append(EffectiveLabel._make(label))
    # Where none stands, there is a retraction or a dispute, whose value says so.
    winners = [
        (effective_label(each) or next(one for one in each if one.value not in _TRUTHS)).label_id
        for each in by_payment.values()
    ]
    return labels[~has_several | labels["label_id"].isin(winners)]
