"""A model's scores for some payments, and what can be said about them."""

from dataclasses import dataclass

import pandas as pd

from reviewqueue import money
from reviewqueue.transactions.team import current_team
from scoring import wording
from scoring.arrays import Floats
from scoring.features import is_attribute
from scoring.inputs import absent_inputs, encode
from scoring.model import Model


@dataclass(frozen=True)
class Assessment:
    model: Model
    # Indexed by payment id. The arrays follow its order.
    columns: pd.DataFrame
    matrix: Floats
    scores: Floats

    @property
    def scores_by_id(self) -> dict[int, float]:
        return dict(zip(self.columns.index.tolist(), self.scores.tolist(), strict=True))

    def reasons(self, ids: list[int]) -> dict[int, list[wording.Reason]]:
        high, currency = self.columns.loc[ids], current_team().reporting_currency
        if high.empty:
            return {}

        def show(amount: float) -> str:
            return money.display(round(amount * 100) * money.SCALE // 100, currency)

        return dict(zip(high.index.tolist(), wording.reasons(self.model, high, show), strict=True))

    def absent_attributes(self) -> list[str]:
        return [
            name for name in absent_inputs(self.model.inputs, self.matrix) if is_attribute(name)
        ]


def assess(model: Model, columns: pd.DataFrame) -> Assessment:
    matrix = encode(model.inputs, columns)
    return Assessment(model, columns, matrix, model.score_matrix(matrix))
