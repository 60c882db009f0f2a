"""Removing what is bulky in old versions, since there may be a new one every day."""

import numpy as np
from django.db.models import QuerySet

from reviewqueue.analytics.models import Series
from reviewqueue.analytics.refreshing import forget_series
from reviewqueue.database.locks import pipeline_transaction, scoring_transaction
from reviewqueue.database.selects import among
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.policy.policies import active_policy, previous_version
from reviewqueue.registry.models import ModelVersion, Score
from reviewqueue.registry.versions import challenger, drop_model
from reviewqueue.transactions.commits import in_commits

KEPT_VERSIONS = 10


def prune_versions() -> None:
    """Make room for one more. A version keeps its report, and its scores for what it decided."""
    with pipeline_transaction():
        for version in _due():
            ModelVersion.objects.filter(pk=version.pk).update(is_pruned=True)
            record_event("model.pruned", f"model:{version.pk}", actor=SYSTEM, name=version.name)
    # The model goes last, so that a pruning that was cut short is taken up again.
    for version in ModelVersion.objects.filter(is_pruned=True, storedmodel__sha256__gt=""):
        scores = Score.objects.filter(version=version)
        others = scores.exclude(transaction__decision__policy__version=version)
        for ids in in_commits(list(others.values_list("pk", flat=True))):
            with scoring_transaction():
                Score.objects.filter(among("pk", ids)).delete()
        decided = np.array(scores.values_list("transaction", flat=True), np.int64)
        forget_series(Series.objects.filter(version=version))
        drop_model(version, keeping_rows=decided)


def _due() -> QuerySet[ModelVersion]:
    trained = ModelVersion.objects.published().filter(storedmodel__isnull=False)
    kept = [*trained.order_by("-pk")[: KEPT_VERSIONS - 1], challenger()]
    if policy := active_policy():
        kept += [policy.version, previous_version(policy)]
    return trained.filter(is_pruned=False, is_kept=False).exclude(
        pk__in=[each.pk for each in kept if each]
    )
