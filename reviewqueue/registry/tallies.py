"""Counting, as payments are scored, what drift is later judged by."""

from typing import Any

import numpy as np
import pandas as pd

from reviewqueue.database import read_frame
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
    payments = read_frame(stored, id="pk", occurred_at="occurred_at")
    payments = payments[payments["id"].isin(ids)]
    reference, values = reference_of(version), _values(assessment) if assessment else {}
    for day, of_day in payments.groupby(payments["occurred_at"].dt.floor("D"))["id"]:
        tally, _ = DailyTally.objects.get_or_create(version=version, day=day.date())
        tally.payments += len(of_day)
        tally.alerts += int(of_day.isin(flagged).sum())
        tally.expected_alerts += expected_share * len(of_day)
        rows = pd.Index(ids).get_indexer(of_day)
        for name, bins in reference.items():
            counts = drift.tally(values[name][rows], bins["edges"])
            tally.counts[name] = np.add(counts, tally.counts.get(name, 0)).tolist()
        tally.save()


def _values(assessment: Assessment) -> dict[str, Floats]:
    names = [each.name for each in assessment.model.inputs]
    return dict(zip(names, assessment.matrix.T, strict=True)) | {SCORE: assessment.scores}
