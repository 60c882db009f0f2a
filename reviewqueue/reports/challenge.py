"""The challenger against the active version, on the same payments and in money."""

from dataclasses import dataclass

import pandas as pd

from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Policy
from reviewqueue.policy.proposals import Outcome, Proposal, Sample
from reviewqueue.registry.evidence import load_evidence
from reviewqueue.registry.models import ModelVersion
from scoring.arrays import FRAUD
from scoring.costs import row_costs, total_with_interval

# With fewer, one large fraud decides the difference, and no interval can be trusted.
MIN_FRAUDS_TO_CALL = 10


@dataclass(frozen=True)
class Side:
    version: ModelVersion
    threshold: float
    # Among all the shared payments, labelled or not.
    flagged: int
    outcome: Outcome


@dataclass(frozen=True)
class Challenge:
    """`saving` is what the challenger would have saved, with its 95% interval."""

    active: Side
    challenger: Side
    payments: int
    flagged_by_both: int
    labelled: int
    frauds: int
    saving: int
    saving_low: int
    saving_high: int

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.active, self.challenger

    @property
    def winner(self) -> ModelVersion | None:
        if self.frauds < MIN_FRAUDS_TO_CALL or self.saving_low <= 0 <= self.saving_high:
            return None
        return self.challenger.version if self.saving > 0 else self.active.version


def compare_with_active(challenger: ModelVersion, policy: Policy) -> Challenge:
    """Over the payments that both scored, and that neither was fitted or calibrated on."""
    inputs = Inputs.of(policy).for_new_scores()
    ours, theirs = load_evidence(policy.version), load_evidence(challenger)
    rival_scores = theirs[~theirs["calibration"]].set_index("id")["score"].rename("rival_score")
    shared = ours[~ours["calibration"]].join(rival_scores, on="id", how="inner")
    # Held out, so that the challenger's threshold is not tuned to the rows it is judged on.
    held_out = theirs.assign(test=theirs["test"] | theirs["id"].isin(shared["id"]))
    rival_threshold = Proposal(challenger, inputs, held_out).threshold

    shared = shared.assign(
        flagged=shared["score"] >= policy.threshold,
        rival_flagged=shared["rival_score"] >= rival_threshold,
    )
    fair = shared[shared["fair"]]
    is_fraud, amounts = (fair["label"] == FRAUD).to_numpy(), fair["amount"].to_numpy()
    ours_cost, theirs_cost = (
        row_costs(fair[flags].to_numpy(), is_fraud, amounts, inputs.costs)
        for flags in ("flagged", "rival_flagged")
    )

    def side(version: ModelVersion, threshold: float, scores: pd.Series) -> Side:
        outcome = Sample(fair.assign(score=scores[shared["fair"]]), inputs.costs).at(threshold)
        return Side(version, threshold, int((scores >= threshold).sum()), outcome)

    saving, low, high = total_with_interval(ours_cost - theirs_cost)
    return Challenge(
        active=side(policy.version, policy.threshold, shared["score"]),
        challenger=side(challenger, rival_threshold, shared["rival_score"]),
        payments=len(shared),
        flagged_by_both=int((shared["flagged"] & shared["rival_flagged"]).sum()),
        labelled=len(fair),
        frauds=int(is_fraud.sum()),
        saving=saving,
        saving_low=low,
        saving_high=high,
    )
