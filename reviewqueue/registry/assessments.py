"""A model's scores for some payments, and what can be said about them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from reviewqueue import money
from reviewqueue.registry.columns import model_columns, read_payments
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import load_model
from reviewqueue.transactions.entity_types import noun_for
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Floats, Ints
from scoring.features.frames import Frame
from scoring.features.inputs import encode
from scoring.models import wording
from scoring.models.explanations import explain
from scoring.models.model import Model, UnusableModel


@dataclass(frozen=True)
class Assessment:
    model: Model
    # Indexed by payment id. The arrays follow its order.
    columns: Frame
    matrix: Floats
    scores: Floats
    # Set if it was made `with_reasons`.
    pushes: Floats | None = None

    @property
    def ids(self) -> Ints:
        return np.asarray(self.columns.index, np.int64)

    @cached_property
    def scores_by_id(self) -> dict[int, float]:
        return dict(zip(self.columns.index.tolist(), self.scores.tolist(), strict=True))

    def places_of(self, ids: list[int]) -> Ints:
        places = {pk: place for place, pk in enumerate(self.ids.tolist())}
        return np.array([places[pk] for pk in ids], np.int64)

    def reasons(self, ids: list[int]) -> dict[int, list[wording.Reason]]:
        if not ids:
            return {}
        rows = self.places_of(ids)
        columns = self.columns if ids == self.ids.tolist() else self.columns.take(rows)
        currency = current_organisation().reporting_currency
        show = cache(partial(money.display_cents, currency=currency))
        pushes = None if self.pushes is None else self.pushes[rows]
        worded = wording.reasons(self.model, columns, show, noun_for, self.matrix[rows], pushes)
        return dict(zip(ids, worded, strict=True))


def assess(model: Model, columns: Frame, *, with_reasons: bool = False) -> Assessment:
    """If every row's reasons will be asked for, one pass of the model gives those too."""
    matrix = encode(model.inputs, columns)
    if with_reasons:
        return Assessment(model, columns, matrix, *explain(model, matrix))
    return Assessment(model, columns, matrix, model.score_matrix(matrix))


def reasons_by(
    version: ModelVersion, ids: list[int], *, keep: bool = True
) -> dict[int, list[wording.Reason]]:
    """For stored payments. There are none for your own scores, or if the model is damaged."""
    if not version.is_external:
        with suppress(UnusableModel):
            model = load_model(version)
            payments = Transaction.objects.filter(pk__in=ids, erased_at=None)
            columns = model_columns(read_payments(payments), model.needs, keep=keep)
            return assess(model, columns, with_reasons=True).reasons(columns.index.tolist())
    return {}
