"""Storing scores."""

from collections.abc import Mapping

from reviewqueue.database import insert_columns, listed
from reviewqueue.registry.models import ModelVersion, Score


def store_scores(version: ModelVersion, scores: Mapping[int, float]) -> int:
    """Store those that are new, and count them. Call inside `pipeline_transaction`."""
    stored = Score.objects.filter(version=version, transaction__in=listed(scores))
    new_ids = sorted(scores.keys() - set(stored.values_list("transaction", flat=True)))
    insert_columns(
        Score,
        {"transaction_id": new_ids, "value": [scores[pk] for pk in new_ids]},
        version_id=version.pk,
    )
    return len(new_ids)
