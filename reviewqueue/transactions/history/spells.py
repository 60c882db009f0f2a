"""When each label became known, and until when it stood."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from reviewqueue.database import read_frame
from reviewqueue.transactions.history.arrays import milliseconds
from reviewqueue.transactions.labels import StandingLabel, standing_label
from reviewqueue.transactions.models import Label, Truth
from reviewqueue.transactions.reading.times import END_OF_TIME
from scoring.timeline import DAY

STILL_STANDS = int(END_OF_TIME.timestamp() * 1000)
SPELL_TYPES = {
    "payment": np.int64,
    "known_from": np.int64,
    "known_until": np.int64,
    "is_fraud": bool,
}


def read_spells(labels: QuerySet[Label], delay_days: int | None) -> pd.DataFrame:
    """A row for each spell in which one label stood, given every label of some payments."""
    frame = read_frame(
        labels,
        payment="payment__pk",
        occurred_at="payment__occurred_at",
        is_history="payment__batch__is_history",
        label_id="pk",
        value="value",
        source="source",
        labelled_at="labelled_at",
        ranked_at="ranked_at",
    )
    frame["known_from"] = _known_from(frame, delay_days)
    frame = frame[frame["known_from"] < STILL_STANDS]
    has_several = frame["payment"].duplicated(keep=False)
    single = frame[~has_several & (frame["value"] != "")].assign(
        known_until=STILL_STANDS, is_fraud=lambda rows: rows["value"] == Truth.FRAUD.value
    )
    several = frame[has_several].sort_values(["payment", "ranked_at", "label_id"])
    changes = pd.DataFrame(list(_spells(several)), columns=list(SPELL_TYPES))
    return pd.concat([part[list(SPELL_TYPES)].astype(SPELL_TYPES) for part in (single, changes)])


def _known_from(frame: pd.DataFrame, delay_days: int | None) -> np.ndarray:
    paid, ranked = milliseconds(frame["occurred_at"]), milliseconds(frame["ranked_at"])
    dated = milliseconds(frame["labelled_at"].fillna(frame["occurred_at"]))
    if delay_days is None:
        undated = np.full(len(frame), STILL_STANDS)
    else:
        usual = paid + delay_days * DAY
        # Live scoring did not have a label before it arrived, so training must not either.
        undated = np.where(frame["is_history"].astype(bool), usual, np.maximum(usual, ranked))
    undated = np.where(frame["value"] == "", ranked, undated)
    # Nobody learns of a fraud before it happens: such a date is a copy of the payment's own.
    return np.where(dated > paid, dated, undated)


def _spells(labels: pd.DataFrame) -> Iterator[tuple[int, int, int, bool]]:
    names = "payment", "known_from", "label_id", "value", "source"
    rows = zip(*(labels[name].tolist() for name in names), strict=True)
    for payment, group in groupby(rows, key=lambda row: row[0]):
        known = [(known_from, StandingLabel._make(label)) for _, known_from, *label in group]
        value, since = "", 0
        for moment in sorted({known_from for known_from, _ in known}):
            standing = standing_label(label for known_from, label in known if known_from <= moment)
            if (now := standing.value if standing else "") != value:
                if value:
                    yield payment, since, moment, value == Truth.FRAUD
                value, since = now, moment
        if value:
            yield payment, since, STILL_STANDS, value == Truth.FRAUD
