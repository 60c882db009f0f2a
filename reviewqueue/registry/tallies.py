"""Counting, as payments are scored, what drift is later judged by."""

from collections import Counter
from collections.abc import Collection
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from django.db.models import QuerySet
from django.db.models.functions import Greatest

from reviewqueue.database.counters import own_row
from reviewqueue.database.reading import read_frame
from reviewqueue.database.rows import save_fields
from reviewqueue.database.selects import among, built_once
from reviewqueue.registry.assessments import Assessment
from reviewqueue.registry.columns import ReviewablePayments
from reviewqueue.registry.models import DailyTally, ModelVersion
from reviewqueue.registry.payers import PAYERS, payer_codes
from reviewqueue.registry.versions import load_model, reference_of
from reviewqueue.transactions.days import FIRST_DAY, day_numbers, day_of, team_zone, team_zone_at
from reviewqueue.transactions.models import Transaction
from scoring.arrays import Floats, Ints
from scoring.evaluation import drift
from scoring.features.ageing import follows_the_calendar, rises_with_time
from scoring.features.columns import AMOUNT, HOUR
from scoring.features.history import BIN, column_name, reach, split_name

SCORE = "Score"
# Counts of reported fraud go on rising until the first payments' chargebacks have come.
CHARGEBACKS_MATURE = pd.Timedelta(days=90)
MOST_FOLLOWED = 20_000


def make_reference(assessment: Assessment, history_before: pd.Timedelta) -> dict[str, Any]:
    """How each input, and the score, is spread over recent payments, which are in time order."""
    values, scores = _values(assessment), assessment.scores
    reference = {
        SCORE: drift.reference(scores, drift.quantile_edges(scores, drift.SCORE_QUANTILES))
    }
    in_use, people = _bins_in_use(), _payers(assessment.columns.index[-MOST_FOLLOWED:].tolist())
    for each in assessment.model.inputs:
        if not _is_steady(each.name, column := values[each.name], history_before):
            continue
        edges = drift.input_edges(each, column)
        is_number = each.categories is None and each.name != AMOUNT
        ages = is_number and rises_with_time(each.name, column[-len(people) :], people)
        if ceiling := ages and drift.ceiling_of(column):
            edges.append(ceiling)
        last = in_use.get(each.name, {})
        earlier = last.get("edges") if last.get("has_ceiling", False) == bool(ceiling) else None
        if earlier and each.categories is None and drift.still_fit(earlier, edges, column):
            edges = earlier
        reference[each.name] = drift.reference(column, edges) | {
            # Versions with the same bins share their tallies, so a new one need not start again.
            "key": f"{each.name} {crc32(repr((edges, each.categories)).encode())}",
            "ages": ages,
            "has_ceiling": bool(ceiling),
        }
    return reference


def _is_steady(name: str, values: Floats, history_before: pd.Timedelta) -> bool:
    # Part of a day has other hours than a whole one, and a card range's counts follow volume.
    if name == HOUR or name.startswith(column_name(BIN, "")):
        return False
    if not (history := split_name(name)):
        return not follows_the_calendar(values)
    # A window that had not yet filled is bound to grow.
    wait = CHARGEBACKS_MATURE if "fraud" in history[1] else pd.Timedelta(0)
    return bool(pd.Timedelta(milliseconds=reach(name)) + wait <= history_before)


def _bins_in_use() -> dict[str, dict[str, Any]]:
    latest = (
        ModelVersion.objects.published().filter(storedmodel__isnull=False).order_by("pk").last()
    )
    return reference_of(latest) if latest else {}


def _payers(ids: list[int]) -> Ints:
    stored = Transaction.objects.filter(among("pk", ids))
    entities = read_frame(stored, id="pk", **{each: each for each in PAYERS})
    return payer_codes(entities.set_index("id").reindex(ids))


class DayCount(NamedTuple):
    """Some payments of one day, and how their values fall in the reference's bins."""

    day: date
    ids: list[int]
    counts: dict[str, list[int]]


def count_by_day(
    version: ModelVersion,
    ids: list[int],
    reviewable: ReviewablePayments,
    assessment: Assessment | None,
) -> list[DayCount]:
    """Of those payments that are reviewable. `ids` must rise, as the assessment's do."""
    wanted, is_wanted = np.array(ids, np.int64), np.isin(reviewable.ids, ids)
    places = wanted.searchsorted(reviewable.ids[is_wanted])
    days = day_numbers(reviewable.times[is_wanted] // 1000, team_zone())
    keys, lines, ends = _bins(version, version.created_at)
    values = np.empty((0, len(ids)))
    if assessment:
        values = np.vstack([assessment.matrix[places].T, assessment.scores[places]])[lines]

    def count(day: int) -> DayCount:
        counts = drift.tallies(values[:, days == day], ends) if keys else []
        theirs = wanted[places[days == day]].tolist()
        return DayCount(FIRST_DAY + timedelta(day), theirs, dict(zip(keys, counts, strict=True)))

    return list(map(count, sorted(set(days.tolist()))))


@lru_cache(maxsize=2)
def _bins(version: ModelVersion, created_at: datetime) -> tuple[list[str], list[int], list[Floats]]:
    """For all that it tallies: the key, the place among its inputs and score, and the bins."""
    reference = reference_of(version)
    names = [*(each.name for each in load_model(version).inputs), SCORE] if reference else []
    return (
        [bins.get("key", name) for name, bins in reference.items()],
        list(map(names.index, reference)),
        [drift.bin_ends(bins["edges"]) for bins in reference.values()],
    )


def add_to_tallies(
    version: ModelVersion, days: list[DayCount], flagged: set[int], expected_share: float
) -> None:
    """Count newly decided payments, in their transaction."""
    for day, ids, counts in days:
        tally = own_row(_unlocked(version.pk, str(day)), DailyTally(version=version, day=day))
        alerts, expected = len(flagged.intersection(ids)), expected_share * len(ids)
        tally.add(
            DailyTally(payments=len(ids), alerts=alerts, expected_alerts=expected, counts=counts)
        )
        save_fields(tally, "payments", "alerts", "expected_alerts", "counts")


def take_from_tallies(payment_ids: Collection[int]) -> None:
    """Before they are withdrawn. Their share of the bins is not known, so those start again."""
    decided = Transaction.objects.reviewable().filter(among("pk", payment_ids))
    names = "policy__version", "policy__predicted__share_flagged", "flagged", "overruled"
    rows = decided.filter(decision__isnull=False).values_list(
        "occurred_at",
        # A payment is scored when it comes, or when there is first a policy to score it by.
        Greatest("batch__received_at", "decision__policy__applied_at"),
        *(f"decision__{each}" for each in names),
    )
    zone_at = cache(team_zone_at)
    counts = Counter((day_of(row[0], zone_at(row[1])), row[2:]) for row in rows)
    for (day, (version_id, share, flagged, overruled)), count in counts.items():
        tally = own_row(_unlocked(version_id, str(day)), DailyTally(version_id=version_id, day=day))
        tally.payments, tally.counts = max(tally.payments - count, 0), {}
        tally.alerts = max(tally.alerts - count * (flagged != overruled), 0)
        tally.expected_alerts = max(tally.expected_alerts - count * share, 0)
        if tally.payments:
            tally.save()
        else:
            tally.delete()


@built_once
def _unlocked(version_id: int, day: str) -> QuerySet[DailyTally]:
    tallies = DailyTally.objects.filter(version=version_id, day=day)
    return tallies.select_for_update(skip_locked=True)


def _values(assessment: Assessment) -> dict[str, Floats]:
    names = [each.name for each in assessment.model.inputs]
    return dict(zip(names, assessment.matrix.T, strict=True)) | {SCORE: assessment.scores}
