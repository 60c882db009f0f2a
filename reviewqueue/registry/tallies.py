"""Counting, as payments are scored, what drift is later judged by."""

from collections import defaultdict
from itertools import repeat
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from django.db.models import TextField
from django.db.models.functions import Cast, Left

from reviewqueue.database import read_rows
from reviewqueue.registry.assessments import Assessment
from reviewqueue.registry.models import DailyTally, ModelVersion
from reviewqueue.registry.versions import reference_of
from reviewqueue.transactions.models import Transaction
from scoring import drift
from scoring.arrays import Floats
from scoring.features import HOUR
from scoring.history import BIN, column_name, reach

SCORE = "Score"


def make_reference(assessment: Assessment, history_before: pd.Timedelta) -> dict[str, Any]:
    """How each input, and the score, is spread over payments that a model was not fitted on."""
    values = _values(assessment)
    edges = {SCORE: drift.quantile_edges(assessment.scores, drift.SCORE_QUANTILES)}
    for each in assessment.model.inputs:
        # Part of a day has other hours than a whole one, and a card range's counts follow volume.
        is_steady = each.name != HOUR and not each.name.startswith(column_name(BIN, ""))
        # A window that had not yet filled is bound to grow.
        if is_steady and pd.Timedelta(milliseconds=reach(each.name)) <= history_before:
            edges[each.name] = drift.input_edges(each, values[each.name])
    return {name: drift.reference(values[name], edges[name]) for name in edges}


def add_to_tallies(
    version: ModelVersion,
    ids: list[int],
    flagged: set[int],
    expected_share: float,
    assessment: Assessment | None,
) -> None:
    """Count newly screened payments. Call inside `pipeline_transaction`."""
    stored = Transaction.objects.reviewable().filter(pk__range=(min(ids), max(ids)))
    places, by_day = {pk: place for place, pk in enumerate(ids)}, defaultdict(list)
    # Both databases spell a time in UTC, with its date first.
    for some in read_rows(stored, "pk", Left(Cast("occurred_at", TextField()), 10)):
        for pk, day in some:
            if pk in places:
                by_day[day].append(pk)
    reference, values = reference_of(version), _values(assessment) if assessment else {}
    for day, of_day in by_day.items():
        tally, _ = DailyTally.objects.get_or_create(version=version, day=day)
        tally.payments += len(of_day)
        tally.alerts += len(flagged.intersection(of_day))
        tally.expected_alerts += expected_share * len(of_day)
        rows = np.array([places[pk] for pk in of_day])
        for name, bins in reference.items():
            counts = drift.tally(values[name][rows], bins["edges"])
            tally.counts[name] = list(map(add, counts, tally.counts.get(name, repeat(0))))
        tally.save()


def _values(assessment: Assessment) -> dict[str, Floats]:
    names = [each.name for each in assessment.model.inputs]
    return dict(zip(names, assessment.matrix.T, strict=True)) | {SCORE: assessment.scores}
