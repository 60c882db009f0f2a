"""Reading what became of many payments' alerts."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from django.apps import apps
from django.db.models import Q, QuerySet
from numpy.typing import NDArray

from reviewqueue.analytics.payments import Payments, Review, Span, to_microseconds
from reviewqueue.database.reading import Microseconds, read_frame, read_ids
from reviewqueue.database.selects import among
from reviewqueue.events.models import Event
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN, Ints

_ANSWERS = {"fraud": FRAUD, "legitimate": LEGITIMATE}
_DECIDED = {"fraud": Review.FRAUD, "legitimate": Review.LEGITIMATE}
_FALLBACKS = {"hold": Review.STALLED, "reject": Review.REJECTED}
_CLOSINGS = ("expired", "cleared", "cancelled")
# A row for each verdict ever given, and one for an alert with none.
_COLUMNS = {
    "id": "transaction",
    "status": "status",
    "fallback": "fallback",
    "pattern": "pattern_check__pattern",
    "requested_by": "requested_by",
    "is_spot_check": "is_spot_check",
    "standing": "verdict",
    "verdict": "verdicts__pk",
    "answer": "verdicts__answer",
    "given": Microseconds("verdicts__given_at"),
    "undone": Microseconds("verdicts__undone_at"),
    "second": "verdicts__second_review__answer",
}


def add_reviews(payments: Payments, as_of: datetime | None) -> Ints:
    """Fill in the columns that come from alerts. Returns when each verdict was given, or 0."""
    decided_at = np.zeros(len(payments), np.int64)
    if not (live := payments.ids[payments.policies > 0].tolist()):
        return decided_at
    alerts = apps.get_model("alerts.Alert").objects.filter(among("transaction", live))
    frame = _as_they_stood(alerts, as_of) if as_of else read_frame(alerts, **_COLUMNS)
    if frame.empty:
        return decided_at
    rows, _ = payments.find(frame["id"])
    status, fallback, answer, second = (
        frame[name].to_numpy(object, na_value="")
        for name in ("status", "fallback", "answer", "second")
    )
    looks = ((answer != "") & frame["undone"].isna().to_numpy()).astype(int) + (second != "")
    # One that was sent to the queue by hand may have kept its decision.
    is_requested = frame["requested_by"].notna().to_numpy()
    is_open = (status == "open") & ~(is_requested & (fallback != "hold"))
    is_stalled = np.isin(status, ("open", "escalated", "expired"))
    payments.write(
        rows,
        reviews=np.select(
            [is_open, is_stalled],
            [Review.OPEN, _coded(fallback, _FALLBACKS, Review.CLOSED)],
            Review.CLOSED,
        ),
        patterns=frame["pattern"].to_numpy(float, na_value=0),
        requested=is_requested & ~frame["is_spot_check"].to_numpy(bool) & ~payments.flagged[rows],
        times_reviewed=np.bincount(rows, looks)[rows].clip(max=100),
    )
    stands = (status == "decided") & (frame["verdict"].to_numpy() == frame["standing"].to_numpy())
    payments.write(
        rows[stands],
        reviews=_coded(answer[stands], _DECIDED, Review.CLOSED),
        second_opinions=_coded(second[stands], _ANSWERS, UNKNOWN),
    )
    decided_at[rows[stands]] = frame["given"].to_numpy()[stands]
    return decided_at


def reviewed_after(moment: datetime, paid: Span, ids: tuple[int, int]) -> Ints:
    """Of the payments of these times and this range of ids: those whose alerts changed since."""
    alerts = (
        apps.get_model("alerts.Alert")
        .objects.alias(paid=Microseconds("transaction__occurred_at"))
        .filter(transaction__gte=ids[0], transaction__lte=ids[1])
        .filter(paid__gte=paid.start, paid__lt=paid.end)
    )
    later = ("raised_at", "verdicts__given_at", "verdicts__undone_at")
    changed = Q(verdicts__second_review__answered_at__gt=moment) | Q(status__in=_CLOSINGS)
    for name in later:
        changed |= Q(**{f"{name}__gt": moment})
    return read_ids(alerts.filter(changed), "transaction")


def _as_they_stood(alerts: QuerySet[Any], as_of: datetime) -> pd.DataFrame:
    frame = read_frame(
        alerts.filter(raised_at__lte=as_of),
        **_COLUMNS,
        alert="pk",
        status_before="verdicts__status_before",
        fallback_before="verdicts__fallback_before",
        seconded=Microseconds("verdicts__second_review__answered_at"),
    ).sort_values("verdict")
    is_later, is_undone_later, is_seconded_later = (
        frame[name].astype(float) > to_microseconds(as_of)
        for name in ("given", "undone", "seconded")
    )
    # The first verdict to come later has kept how it found its alert.
    first_later = frame[is_later].drop_duplicates("id").set_index("id")
    for name in ("status", "fallback"):
        frame[name] = (
            frame["id"].map(first_later[f"{name}_before"]).astype(object).fillna(frame[name])
        )
    frame["undone"] = frame["undone"].mask(is_undone_later)
    frame["answer"] = frame["answer"].mask(is_later)
    frame["second"] = frame["second"].mask(is_seconded_later)

    stood = frame[frame["answer"].notna() & frame["undone"].isna()]
    stood = stood.drop_duplicates("id", keep="last").set_index("id")
    frame["standing"] = frame["id"].map(stood["verdict"])
    frame.loc[frame["id"].map(stood["answer"]).isin(_DECIDED), "status"] = "decided"
    subjects = "alert:" + frame["alert"].astype(str)
    closed_later = Event.objects.filter(
        among("subject", subjects[frame["status"].isin(_CLOSINGS)].tolist()),
        action__in=[f"alert.{each}" for each in _CLOSINGS],
        created_at__gt=as_of,
    )
    frame.loc[subjects.isin(set(closed_later.values_list("subject", flat=True))), "status"] = "open"
    return frame


def _coded(texts: NDArray[Any], codes: Mapping[str, int], otherwise: int) -> Ints:
    return np.select([texts == text for text in codes], list(codes.values()), otherwise)
