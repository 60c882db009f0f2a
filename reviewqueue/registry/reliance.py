"""Which of a sender's columns a version relies on."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from reviewqueue.registry.models import ModelVersion, StoredModel
from reviewqueue.transactions.organisation import current_organisation
from scoring.features.leakage import is_known_later
from scoring.models.reliance import shares_by_source

# On a few dozen frauds, a column of noise gets a share of up to about 0.05.
SHARE_ALONE, SHARE_TOGETHER = 0.08, 0.15


class _Summary(NamedTuple):
    shares: dict[str, float]
    known_later: list[str]


def relies_on(version: ModelVersion, names: Iterable[str]) -> bool:
    """Whether these attributes and entities, alone or together, matter to its scores."""
    shares = _summary(version.pk, version.created_at).shares
    theirs = [shares.get(name, 0) for name in set(names)]
    return max(theirs, default=0) >= SHARE_ALONE or sum(theirs) >= SHARE_TOGETHER


def inputs_known_later(version: ModelVersion) -> list[str]:
    """Those that no admin has allowed. Only a version from an earlier release can have any."""
    names = [] if version.is_external else _summary(version.pk, version.created_at).known_later
    return [name for name in names if not current_organisation().input_overrides.get(name)]


# A published version never changes.
@lru_cache(maxsize=8)
def _summary(version_id: int, created_at: datetime) -> _Summary:
    report = StoredModel.objects.values_list("report", flat=True).get(pk=version_id)
    # Importance also credits an input that clears good payments. Earlier releases stored only it.
    importance = shares_by_source({each["input"]: each["effect"] for each in report["importance"]})
    measures = [each for each in (importance, report.get("reliance")) if each]
    shares = {
        name: fmean(each.get(name, 0) for each in measures) for name in set().union(*measures)
    }
    chosen = report.get("forced_inputs", ())
    return _Summary(
        shares, [name for name in report["inputs"] if is_known_later(name) and name not in chosen]
    )
