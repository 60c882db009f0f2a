"""The challenger against the active version, on the same payments and in money."""

from dataclasses import dataclass

import pandas as pd

from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Objective, Policy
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
    is_live: bool
    # What promotion would set, chosen on the shared payments too.
    threshold_if_promoted: float
    payments: int
    flagged_by_both: int
    labelled: int
    frauds: int
    saving: int
    saving_low: int
    saving_high: int

    @property
    def extra_cost(self) -> int:
        return -self.saving

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.active, self.challenger

    @property
    def winner(self) -> ModelVersion | None:
        can_call = self.is_live and self.frauds >= MIN_FRAUDS_TO_CALL
        if not can_call or self.saving_low <= 0 <= self.saving_high:
            return None
        return self.challenger.version if self.saving > 0 else self.active.version


def compare_with_active(challenger: ModelVersion, policy: Policy) -> Challenge:
    """Over the payments that both scored, and that neither was fitted or calibrated on."""
    inputs = Inputs.of(policy).for_new_scores()
    ours, theirs = load_evidence(policy.version), load_evidence(challenger)
    rival_scores = theirs[~theirs["calibration"]].set_index("id")["score"].rename("rival_score")
    shared = ours[~ours["calibration"]].join(rival_scores, on="id", how="inner")
    # History can hold columns that live payments lack, so it serves only until there are some.
    is_live = not shared["is_history"].all()
    shared = shared[~shared["is_history"]] if is_live else shared

    def without_shared_rows(version: ModelVersion, evidence: pd.DataFrame) -> Proposal:
        is_judged = evidence["test"] | evidence["id"].isin(shared["id"])
        return Proposal(version, inputs, evidence.assign(test=is_judged))

    # Neither threshold may be tuned to the rows that it is judged on.
    rival_threshold, threshold = without_shared_rows(challenger, theirs).threshold, policy.threshold
    if policy.objective == Objective.COST and policy.predicted["chosen_on"] and len(ours):
        threshold = without_shared_rows(policy.version, ours).threshold

    shared = shared.assign(
        flagged=shared["score"] >= threshold,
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
        active=side(policy.version, threshold, shared["score"]),
        challenger=side(challenger, rival_threshold, shared["rival_score"]),
        is_live=is_live,
        threshold_if_promoted=Proposal(challenger, inputs, theirs).threshold,
        payments=len(shared),
        flagged_by_both=int((shared["flagged"] & shared["rival_flagged"]).sum()),
        labelled=len(fair),
        frauds=int(is_fraud.sum()),
        saving=saving,
        saving_low=low,
        saving_high=high,
    )
