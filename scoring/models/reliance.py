"""How much of a model's suspicion comes from each thing that a sender supplies."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from scoring.arrays import Floats, Mask
from scoring.features.derived import derived_from
from scoring.features.history import BIN, CARD, PROBABLE_CARD, split_name
from scoring.models.diagnostics import can_judge_importance
from scoring.models.explanations import explain
from scoring.models.model import Model

MOST_ROWS, FEWEST_ROWS, TOP_SHARE = 150, 20, 0.01


def sources_of(column: str) -> tuple[str, ...]:
    """What is sent for a model input: itself, what it is derived from, or an entity's field.

    >>> [sources_of(each) for each in ("risk", "Ip: cards_1h", "Bin: cards_1h", "Age(signup)")]
    [('risk',), ('ip',), ('card_first6',), ('signup',)]
    """
    if derived := derived_from(column):
        return derived.sources
    if (parts := split_name(column)) is None:
        return (column,)
    return ({BIN: "card_first6", PROBABLE_CARD: CARD}.get(parts[0], parts[0]),)


def reliance(model: Model, matrix: Floats, is_fraud: Mask) -> dict[str, float]:
    """Each source's share of what raises the scores of frauds, among rows not fitted on.

    With too few frauds, the highest scores stand in. Unlike shuffling one input at a time, this
    gives credit to inputs that back each other up, and those often go missing together.
    """
    if can_judge_importance(is_fraud):
        rows = np.flatnonzero(is_fraud)
    else:
        top = max(FEWEST_ROWS, int(TOP_SHARE * len(matrix)))
        rows = np.argsort(-model.score_matrix(matrix))[:top]
    pushes = explain(model, matrix[rows[:: len(rows) // MOST_ROWS + 1]]).pushes.mean(axis=0)
    names = (each.name for each in model.inputs)
    return shares_by_source(dict(zip(names, pushes.tolist(), strict=True)))


def shares_by_source(effects: Mapping[str, float]) -> dict[str, float]:
    """From an effect for each input, shares that sum to 1, or none if nothing has an effect."""
    sums: dict[str, float] = defaultdict(float)
    for name, effect in effects.items():
        for source in (sources := sources_of(name)):
            sums[source] += effect / len(sources)
    positive = {name: effect for name, effect in sums.items() if effect > 0}
    total = sum(positive.values())
    return {name: effect / total for name, effect in positive.items()}
