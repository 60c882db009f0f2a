"""A model's scores for some payments, and what can be said about them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from reviewqueue import money
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.registry.columns import stored_columns
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import load_model
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.team import current_team
from scoring import wording
from scoring.arrays import Floats
from scoring.features import is_attribute
from scoring.input_faults import absent_inputs, retyped_inputs, stopped_inputs
from scoring.inputs import Input, encode
from scoring.model import Model, UnusableModel

# A batch with fewer is judged together with the payments before it.
LATEST_ROWS = 50


@dataclass(frozen=True)
class Assessment:
    model: Model
    # Indexed by payment id. The arrays follow its order.
    columns: pd.DataFrame
    matrix: Floats
    scores: Floats

    @cached_property
    def scores_by_id(self) -> dict[int, float]:
        return dict(zip(self.columns.index.tolist(), self.scores.tolist(), strict=True))

    def reasons(self, ids: list[int]) -> dict[int, list[wording.Reason]]:
        if not ids:
            return {}
        rows, currency = self.columns.index.get_indexer(ids), current_team().reporting_currency
        show = cache(partial(money.display_cents, currency=currency))
        worded = wording.reasons(self.model, self.columns.take(rows), show, self.matrix[rows])
        return dict(zip(ids, worded, strict=True))

    def faulty_attributes(self) -> tuple[list[str], list[str]]:
        """Those that have gone missing, and those that now come with another type."""
        missing, changed = [], []
        for start in range(0, len(self.matrix), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            if inputs := self._doubtful_inputs(rows):
                columns = self.columns.iloc[rows]
                missing += _missing(inputs, columns)
                changed += retyped_inputs(inputs, columns)
        return missing, changed

    def _doubtful_inputs(self, rows: slice) -> list[Input]:
        """A number in every row is the usual case, and needs no closer look."""
        is_whole = np.isnan(self.matrix[rows]).sum(axis=0) == 0
        kinds = dict(zip(self.columns.columns.tolist(), self.columns.dtypes.tolist(), strict=True))
        return [
            each
            for each, whole in zip(self.model.inputs, is_whole.tolist(), strict=True)
            if is_attribute(each.name)
            and not (whole and each.categories is None and kinds.get(each.name) in (float, int))
        ]


def _missing(inputs: list[Input], rows: pd.DataFrame) -> list[str]:
    absent = absent_inputs(inputs, rows)
    lacking = [each for each in inputs if each.name not in absent and each.given(rows).empty]
    if lacking and len(rows) < LATEST_ROWS:
        last = rows.index.max()
        latest = Transaction.objects.filter(pk__range=(last - LATEST_ROWS + 1, last))
        absent += stopped_inputs(lacking, stored_columns(latest, ()).sort_index())
    return absent


def assess(model: Model, columns: pd.DataFrame) -> Assessment:
    matrix = encode(model.inputs, columns)
    return Assessment(model, columns, matrix, model.score_matrix(matrix))


def reasons_by(version: ModelVersion, ids: list[int]) -> dict[int, list[wording.Reason]]:
    """For stored payments. There are none for your own scores, or if the model is damaged."""
    if not version.is_external:
        with suppress(UnusableModel):
            model = load_model(version)
            payments = Transaction.objects.filter(pk__in=ids, erased_at=None)
            columns = stored_columns(payments, model.entities)
            return assess(model, columns).reasons(columns.index.tolist())
    return {}
