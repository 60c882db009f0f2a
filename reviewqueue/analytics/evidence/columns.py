"""The arrays that hold a row for each stored payment."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scoring.arrays import UNKNOWN, Codes, Floats, Ints, Mask

MICROSECONDS_A_DAY = 86_400 * 10**6


class Review(IntEnum):
    """Where a payment's alert stands."""

    NONE = 0
    OPEN = 1
    # Escalated or expired, and not approved for that.
    STALLED = 2
    # Approved or cancelled with no answer.
    CLOSED = 3
    FRAUD = 4
    LEGITIMATE = 5


class Ruled(IntEnum):
    """What a review rule did."""

    NONE = 0
    # It would have raised the alert that the threshold did.
    AGREED = 1
    RAISED = 2
    SUPPRESSED = 3


def _none(kind: type) -> Callable[[], Any]:
    return lambda: np.empty(0, kind)


# What a new row holds until more is known, where that is not zero.
_BLANKS = {"labels": UNKNOWN, "bands": -1}


@dataclass(frozen=True)
class Columns:
    """In order of id. No array is ever written to, so a reader needs no lock."""

    ids: Ints = field(default_factory=_none(np.int64))
    # Microseconds since 1970.
    times: Ints = field(default_factory=_none(np.int64))
    # Twice the team's day, plus one for history, which came by its labels differently.
    periods: Ints = field(default_factory=_none(np.int64))
    amounts: Ints = field(default_factory=_none(np.int64))
    is_history: Mask = field(default_factory=_none(bool))
    is_reviewable: Mask = field(default_factory=_none(bool))
    is_converted: Mask = field(default_factory=_none(bool))
    went_through: Mask = field(default_factory=_none(bool))

    labels: Codes = field(default_factory=_none(np.int8))
    sources: Codes = field(default_factory=_none(np.int8))
    # The date of its first chargeback for fraud that has not been retracted, or 0.
    charged_back_seconds: NDArray[np.uint32] = field(default_factory=_none(np.uint32))

    # The id of the policy that decided it, or 0.
    policies: NDArray[np.int32] = field(default_factory=_none(np.int32))
    # The score that it was decided by.
    live_scores: Floats = field(default_factory=_none(np.float64))
    is_probability: Mask = field(default_factory=_none(bool))
    # By the threshold, and with an alert to show for it.
    by_threshold: Mask = field(default_factory=_none(bool))
    ruled: Codes = field(default_factory=_none(np.int8))
    # It waited for a model, and was then decided by one that had been trained on it.
    was_trained_on: Mask = field(default_factory=_none(bool))
    bands: Codes = field(default_factory=_none(np.int8))
    weights: Floats = field(default_factory=_none(np.float64))

    reviews: Codes = field(default_factory=_none(np.int8))
    # The id of the pattern that its alert is a check on, or 0. Such a check is no random sample.
    patterns: NDArray[np.int32] = field(default_factory=_none(np.int32))
    times_reviewed: NDArray[np.int16] = field(default_factory=_none(np.int16))
    decided_seconds: NDArray[np.uint32] = field(default_factory=_none(np.uint32))

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def of(cls, ids: Ints, **values: ArrayLike) -> "Columns":
        given, blank = values | {"ids": ids}, vars(cls())
        return cls(
            **{
                name: np.full(len(ids), given.get(name, _BLANKS.get(name, 0)), each.dtype)
                for name, each in blank.items()
            }
        )

    @classmethod
    def joined(cls, parts: list["Columns"]) -> "Columns":
        """Empties the list as it goes, so that little is held twice."""
        arrays = [dict(vars(each)) for each in parts]
        parts.clear()
        return cls(
            **{name: np.concatenate([each.pop(name) for each in arrays]) for name in vars(cls())}
        )

    def updated(self, ids: Ints, **values: ArrayLike) -> "Columns":
        """Ids that are not held yet are passed over: they are read whole when they are added."""
        rows, is_held = self.find(ids)
        changed = {}
        for name, new in values.items():
            present = getattr(self, name)
            new = np.asarray(new, present.dtype)[is_held]
            if (present[rows] != new).any():
                changed[name] = present.copy()
                changed[name][rows] = new
        return replace(self, **changed)

    def find(self, ids: Ints) -> tuple[Ints, Mask]:
        """The rows of those ids that are held, and which those are."""
        rows = np.searchsorted(self.ids, ids)
        is_held = rows < len(self)
        is_held[is_held] = self.ids[rows[is_held]] == ids[is_held]
        return rows[is_held], is_held
