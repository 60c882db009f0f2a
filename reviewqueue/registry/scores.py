"""Storing scores."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import QuerySet

from reviewqueue.database.horizons import hold_horizon
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.registry.models import ModelVersion, Score


def store_scores(version: ModelVersion, scores: Mapping[int, float]) -> int:
    """Store those that are new, and count them. Call inside a transaction."""
    (scored,) = _scored(version.pk, scores.keys()).columns()
    new_ids = sorted(scores.keys() - set(scored))
    hold_horizon(Score)
    insert_columns(
        Score,
        {"transaction_id": new_ids, "value": [scores[pk] for pk in new_ids]},
        version_id=version.pk,
    )
    return len(new_ids)


@built_once
def _scored(version_id: int, payment_ids: Collection[int]) -> QuerySet[Score, Any]:
    stored = Score.objects.filter(among("transaction", payment_ids), version=version_id)
    return stored.values_list("transaction")
