"""Counting, as payments are scored, what drift is later judged by."""

from datetime import date, timedelta
from itertools import repeat
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from reviewqueue.database.selects import built_once
from reviewqueue.database.writing import save_fields
from reviewqueue.registry.assessments import Assessment
from reviewqueue.registry.columns import Reviewable
from reviewqueue.registry.models import DailyTally, ModelVersion
from reviewqueue.registry.versions import reference_of
from reviewqueue.transactions.days import FIRST_DAY, day_numbers, team_zone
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


class DayCount(NamedTuple):
    """Some payments of one day, and how their values fall in the reference's bins."""

    day: date
    ids: list[int]
    counts: dict[str, list[int]]


def count_by_day(
    version: ModelVersion, ids: list[int], reviewable: Reviewable, assessment: Assessment | None
) -> list[DayCount]:
    """Of those payments that are reviewable. `ids` must rise, as the assessment's do."""
    wanted, is_wanted = np.array(ids, np.int64), np.isin(reviewable.ids, ids)
    places, days = (
        wanted.searchsorted(reviewable.ids[is_wanted]),
        day_numbers(reviewable.times[is_wanted] // 1000, team_zone()),
    )
    reference, values = reference_of(version), _values(assessment) if assessment else {}

    def count(day: int) -> DayCount:
        rows = places[days == day]
        counts = {
            name: drift.tally(values[name][rows], bins["edges"]) for name, bins in reference.items()
        }
        return DayCount(FIRST_DAY + timedelta(day), wanted[rows].tolist(), counts)

    return list(map(count, np.unique(days).tolist()))


def add_to_tallies(
    version: ModelVersion, days: list[DayCount], flagged: set[int], expected_share: float
) -> None:
    """Count newly screened payments. Call inside `screening_transaction`."""
    for day, ids, counts in days:
        tally = _tally(version.pk, str(day)).first()
        tally = tally or DailyTally.objects.create(version=version, day=day)
        tally.payments += len(ids)
        tally.alerts += len(flagged.intersection(ids))
        tally.expected_alerts += expected_share * len(ids)
        for name, bins in counts.items():
            tally.counts[name] = list(map(add, bins, tally.counts.get(name, repeat(0))))
        save_fields(tally, "payments", "alerts", "expected_alerts", "counts")


@built_once
def _tally(version_id: int, day: str) -> QuerySet[DailyTally]:
    return DailyTally.objects.filter(version=version_id, day=day)


def _values(assessment: Assessment) -> dict[str, Floats]:
    names = [each.name for each in assessment.model.inputs]
    return dict(zip(names, assessment.matrix.T, strict=True)) | {SCORE: assessment.scores}
