"""Finding the inputs that payments should have come with, and did not."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.registry.assessments import Assessment
from reviewqueue.registry.columns import has_entity, stored_columns
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.reliance import inputs_known_later, relies_on
from reviewqueue.transactions.models import Batch, Transaction
from scoring.arrays import Floats, Ints, Mask
from scoring.features.columns import is_attribute
from scoring.features.derived import derived_from
from scoring.features.frames import Frame
from scoring.features.history import BIN, column_name, split_name
from scoring.features.input_faults import (
    USUALLY_PRESENT,
    has_stopped,
    inputs_with_new_values,
    is_absent,
    is_unlikely_gap,
    retyped_inputs,
)
from scoring.features.inputs import Input
from scoring.models.reliance import sources_of

# A batch with fewer is judged together with the payments before it.
LATEST_ROWS = 50


@dataclass
class InputFaults:
    """Attributes and entities, by name."""

    missing: set[str] = field(default_factory=set)
    # Those that came with another type.
    changed: set[str] = field(default_factory=set)
    # Those that came with only new values of the same type, which stop nothing.
    unfamiliar: set[str] = field(default_factory=set)
    # False while they could be stray gaps, which are no news for the team.
    is_certain: bool = False

    @property
    def names(self) -> set[str]:
        """Those that the model cannot read."""
        return self.missing | self.changed


def find_input_faults(
    version: ModelVersion, assessment: Assessment, reviewable: Ints, batch: Batch
) -> InputFaults:
    """Among the `reviewable` ids, since refunds and declines may have other columns."""
    faults, inputs = InputFaults(), assessment.model.inputs
    places = np.flatnonzero(np.isin(assessment.ids, reviewable))
    for start in range(0, len(places), CHUNK_ROWS):
        rows = places[start : start + CHUNK_ROWS]
        matrix = assessment.matrix[rows]
        if doubtful := _doubtful(inputs, matrix):
            some = _only_about(doubtful, assessment.columns, rows)
            if len(some) < min(LATEST_ROWS, batch.accepted):
                some = _with_neighbours(some, batch, assessment.model.needs)
            for each in doubtful:
                _judge_gaps(each, some, version, faults, is_single=batch.is_single)
            sent = [each for each in doubtful if not derived_from(each.name)]
            faults.changed.update(retyped_inputs(sent, some))
            faults.unfamiliar.update(inputs_with_new_values(sent, some))
        if never_there := _yet_to_come(version, inputs, matrix):
            faults.missing |= never_there
            faults.is_certain = True
    faults.is_certain |= bool(faults.changed or faults.unfamiliar)
    return faults


def _only_about(inputs: list[Input], columns: Frame, rows: Ints) -> pd.DataFrame:
    names = {name for each in inputs for name in (each.name, *sources_of(each.name))}
    some = {name: np.asarray(columns[name])[rows] for name in names if name in columns}
    return pd.DataFrame(some, columns.index[rows])


def _with_neighbours(rows: pd.DataFrame, batch: Batch, needs: Collection[str]) -> pd.DataFrame:
    """The few rows that are left over when a batch is cut into parts are no small batch."""
    near = int(rows.index.min()) - LATEST_ROWS, int(rows.index.max()) + LATEST_ROWS
    payments = Transaction.objects.reviewable().converted().filter(batch=batch, pk__range=near)
    # They may have been withdrawn since they were read.
    return max(rows, stored_columns(payments, needs), key=len)


def _doubtful(inputs: list[Input], matrix: Floats) -> list[Input]:
    """A known value in every row is the usual case, and needs no closer look."""
    limits = [np.inf if each.categories is None else len(each.categories) for each in inputs]
    are_whole = np.all(matrix < np.array(limits), axis=0).tolist()
    may_be_flags = ((matrix == 0) | (matrix == 1)).all(axis=0).tolist()
    attributes, shares, whole_entities = [], defaultdict[str, float](float), set()
    for each, is_whole, may_be_flag in zip(inputs, are_whole, may_be_flags, strict=True):
        if parts := split_name(each.name):
            shares[parts[0]] = max(shares[parts[0]], each.present_share)
            if is_whole:
                whole_entities.add(parts[0])
        elif (is_attribute(each.name) or derived_from(each.name)) and (
            not is_whole or (may_be_flag and each.categories is None and each.usual not in (0, 1))
        ):
            attributes.append(each)
    # An entity is judged by a count, which is blank only where the entity is.
    return attributes + [
        Input(column_name(entity, "cards_1h" if entity == BIN else "payments_1h"), None, 0, share)
        for entity, share in shares.items()
        if entity not in whole_entities
    ]


def _judge_gaps(
    each: Input, rows: pd.DataFrame, version: ModelVersion, faults: InputFaults, *, is_single: bool
) -> None:
    sources, present, usual = sources_of(each.name), len(each.given(rows)), each.present_share
    # Of two that are compared, the one that is lacking.
    name = next((x for x in sources if x not in rows or not rows[x].count()), sources[0])
    is_needed = not present and relies_on(version, [name])
    if is_absent(present, len(rows), usual) or (is_needed and _has_stopped(each, rows)):
        faults.is_certain = True
        faults.missing.add(name)
    elif (not present and is_unlikely_gap(len(rows), usual)) or (
        # Naming it holds nothing up, so the very first gap is enough.
        is_single and is_needed and usual >= USUALLY_PRESENT
    ):
        faults.missing.add(name)


def _has_stopped(each: Input, rows: pd.DataFrame) -> bool:
    if len(rows) >= LATEST_ROWS or not has_stopped(LATEST_ROWS, each.present_share):
        return False
    last = int(rows.index.max())
    given = _given_between(each, last - LATEST_ROWS + 1, last)
    run = len(given) - 1 - int(np.flatnonzero(given).max(initial=-1))
    return has_stopped(run, each.present_share)


def _given_between(each: Input, first_id: int, last_id: int) -> Mask:
    if parts := split_name(each.name):
        return has_entity(parts[0], first_id, last_id)
    payments = Transaction.objects.reviewable().filter(pk__range=(first_id, last_id))
    latest = stored_columns(payments, [each.name]).sort_index()
    return np.isin(latest.index, each.given(latest))


def _yet_to_come(version: ModelVersion, inputs: list[Input], matrix: Floats) -> set[str]:
    """Inputs such as a disputed amount, which are usually blank, and live are never otherwise."""
    if not (later := inputs_known_later(version)):
        return set()
    blank = {
        each.name
        for each, values in zip(inputs, matrix.T, strict=True)
        if each.name in later and (np.isnan(values) | (values == each.usual)).all()
    }
    return blank if relies_on(version, blank) else set()
