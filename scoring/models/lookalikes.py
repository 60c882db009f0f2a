"""Setting one payment beside ordinary and labelled ones, where no entity links it to any."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scoring.arrays import FRAUD, LEGITIMATE, Floats, Ints
from scoring.features.inputs import describe_input, encode

MIN_ORDINARY = 20
RARE_CATEGORY = 0.01
# In standard deviations. One wild value must not decide who is nearest.
FARTHEST = 10


@dataclass(frozen=True)
class Outlier:
    """A value outside the middle 99% of ordinary ones, or a category that under 1% have."""

    name: str
    value: object
    low: float | None = None
    high: float | None = None
    share: float | None = None


class Lookalikes:
    """Built from a sample of payments: columns indexed by id, and labels (n,)."""

    def __init__(self, columns: pd.DataFrame, labels: Ints) -> None:
        self._ids, self._labels = columns.index.to_numpy(), labels
        described = (describe_input(name, columns[name]) for name in columns)
        self._inputs = [each for each in described if each.categories != ()]
        self._matrix = encode(self._inputs, columns)
        self._ordinary = pd.DataFrame(self._matrix[labels != FRAUD])
        self._low, self._high = (self._ordinary.quantile(end).to_numpy() for end in (0.005, 0.995))
        self._spread = self._ordinary.std().replace(0, np.nan).fillna(1).to_numpy()
        self._is_category = np.array([each.categories is not None for each in self._inputs])

    def outliers(self, payment: pd.DataFrame) -> list[Outlier]:
        """The strangest first, for a frame of one row."""
        if len(self._ordinary) < MIN_ORDINARY:
            return []
        (values,), found = encode(self._inputs, payment), []
        beyond = np.maximum(self._low - values, values - self._high) / self._spread
        for at in np.flatnonzero(~np.isnan(values)):
            name = self._inputs[at].name
            if self._is_category[at]:
                if (share := float((self._ordinary[at] == values[at]).mean())) < RARE_CATEGORY:
                    found.append((1.0, Outlier(name, payment[name].iloc[0], share=share)))
            elif beyond[at] > 0:
                found.append((beyond[at], Outlier(name, values[at], self._low[at], self._high[at])))
        return [outlier for _, outlier in sorted(found, key=lambda each: -each[0])]

    def nearest(self, payment: pd.DataFrame, each_class: int) -> list[tuple[int, float]]:
        """Ids and distances of the closest frauds and the closest legitimate payments, mixed."""
        (values,) = encode(self._inputs, payment)
        gaps = np.where(
            self._is_category, self._matrix != values, np.abs(self._matrix - values) / self._spread
        )
        is_missing = np.isnan(self._matrix), np.isnan(values)
        gaps = np.where(is_missing[0] | is_missing[1], is_missing[0] != is_missing[1], gaps)
        distances: Floats = np.sqrt((np.minimum(gaps, FARTHEST) ** 2).mean(axis=1))
        order = np.argsort(distances, kind="stable")
        order = order[self._ids[order] != payment.index[0]]
        chosen = [
            at
            for label in (FRAUD, LEGITIMATE)
            for at in order[self._labels[order] == label][:each_class]
        ]
        return sorted(
            ((int(self._ids[at]), float(distances[at])) for at in chosen), key=lambda each: each[1]
        )
