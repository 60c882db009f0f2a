"""What the stored labels can train."""

from dataclasses import dataclass

import pandas as pd

from reviewqueue.transactions.team import current_team
from scoring.arrays import FRAUD, LEGITIMATE
from scoring.training import MIN_FRAUDS, shortfall


@dataclass(frozen=True)
class Readiness:
    usable_frauds: int
    # Why no model can learn from the labels. None if one can.
    obstacle: str | None
    # True if only the admin's word on when outcomes are complete is missing.
    needs_completeness: bool


def readiness(labelled: pd.DataFrame) -> Readiness:
    """Judge a `labelled_frame`."""
    is_fraud = (labelled["label"][labelled["fair"]] == FRAUD).to_numpy()
    usable, obstacle = int(is_fraud.sum()), shortfall(is_fraud)
    known = int((labelled["label"] == FRAUD).sum())
    days = current_team().outcomes_complete_after_days
    if obstacle and known > usable:
        why = (
            "until an admin says, under Settings, after how many days outcomes are complete"
            if days is None
            else "until the outcomes of their days are complete"
        )
        obstacle += f". Another {known - usable:,} are no fair sample {why}"
    is_list_of_frauds = known >= MIN_FRAUDS and not (labelled["label"] == LEGITIMATE).any()
    return Readiness(usable, obstacle, is_list_of_frauds and days is None and not usable)
