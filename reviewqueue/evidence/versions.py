"""The scored payments by which a version may be judged."""

from dataclasses import dataclass

import numpy as np

from reviewqueue.evidence.extras import Part
from reviewqueue.evidence.facts import Facts
from reviewqueue.evidence.ledger import current_facts
from reviewqueue.registry.models import ModelVersion
from scoring.arrays import Floats, Mask


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for every stored payment."""

    version: ModelVersion
    facts: Facts
    scores: Floats
    # Scored, and not fitted on.
    usable: Mask
    calibration: Mask
    test: Mask

    @property
    def unseen(self) -> Mask:
        """Without the calibration rows either, to which scores and first threshold were tuned."""
        return self.usable & ~self.calibration


def evidence_for(version: ModelVersion, facts: Facts | None = None) -> Evidence:
    facts = facts or current_facts()
    scores = facts.extras.scores(version, facts.columns, facts.marks.score)
    parts = facts.extras.parts(version, facts.columns)
    usable = facts.counts & ~np.isnan(scores) & (parts != Part.FIT.value)
    calibration, test = (usable & (parts == part.value) for part in (Part.CALIBRATION, Part.TEST))
    return Evidence(version, facts, scores, usable, calibration, test)
