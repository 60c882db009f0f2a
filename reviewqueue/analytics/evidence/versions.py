"""The scored payments by which a version may be judged."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from reviewqueue.analytics.evidence.columns import Columns, Ruled
from reviewqueue.analytics.evidence.completeness import to_microseconds
from reviewqueue.analytics.evidence.extras import Part
from reviewqueue.analytics.evidence.ledger import current_snapshot
from reviewqueue.analytics.evidence.snapshot import Snapshot
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import report_of
from scoring.arrays import Floats, Mask


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for every stored payment."""

    version: ModelVersion
    snapshot: Snapshot
    scores: Floats
    # Scored by a fit that had not met it, and not kept from review by a rule.
    usable: Mask
    calibration: Mask
    test: Mask

    @property
    def unseen(self) -> Mask:
        """Without the calibration rows either, to which scores and first threshold were tuned."""
        return self.usable & ~self.calibration


def evidence_for(version: ModelVersion, snapshot: Snapshot | None = None) -> Evidence:
    snapshot = snapshot or current_snapshot()
    scores = snapshot.extras.scores(version, snapshot.columns, snapshot.cursors.score)
    parts = snapshot.extras.parts(version, snapshot.columns)
    usable = snapshot.counts & ~np.isnan(scores) & (parts != Part.FIT.value)
    usable &= snapshot.columns.ruled != Ruled.SUPPRESSED.value
    if version.lost_rows_at:
        usable &= ~_may_have_been_trained_on(version, snapshot.columns)
    calibration, test = (usable & (parts == part.value) for part in (Part.CALIBRATION, Part.TEST))
    return Evidence(version, snapshot, scores, usable, calibration, test)


def with_live_scores(evidence: Evidence, policy_ids: Collection[int]) -> Evidence:
    """Payments that these policies decided count by the score that they got at the time."""
    snapshot, columns = evidence.snapshot, evidence.snapshot.columns
    is_theirs = np.zeros(int(columns.policies.max(initial=0)) + 1, bool)
    is_theirs[[pk for pk in policy_ids if pk < len(is_theirs)]] = True
    live = is_theirs.take(columns.policies) & snapshot.counts & ~columns.was_trained_on
    live &= columns.ruled != Ruled.SUPPRESSED.value
    return replace(
        evidence,
        scores=np.where(live, columns.live_scores, evidence.scores),
        usable=evidence.usable | live,
        calibration=evidence.calibration & ~live,
        test=evidence.test & ~live,
    )


def comparable(one: Evidence, other: Evidence) -> Mask:
    """The payments on which neither version has the better of having been fitted later."""
    return one.unseen & other.unseen & _is_no_staler(one, other) & _is_no_staler(other, one)


def _is_no_staler(one: Evidence, other: Evidence) -> Mask:
    """A backtest is not held against scores from a fit that had seen into its test period."""
    rows = ~one.test | other.test
    if other.version.is_external or rows.all():
        return np.ones(len(rows), bool)
    # A draft has no report yet, and no score that is not its backtest's.
    fitted_until = _end_of("fit", other.version) if other.version.name else 0
    return rows | bool(fitted_until <= one.snapshot.columns.times[one.test].min())


def _end_of(part: str, version: ModelVersion) -> int:
    return to_microseconds(datetime.fromisoformat(report_of(version)["rows"][part]["to"]))


def _may_have_been_trained_on(version: ModelVersion, columns: Columns) -> Mask:
    until = _end_of("test", version)
    return (columns.ids > (version.lost_rows_at or 0)) & (
        columns.is_history | (columns.times <= until)
    )
