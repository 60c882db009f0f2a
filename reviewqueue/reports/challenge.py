"""The challenger against the active version, on the same payments and in money."""

from dataclasses import dataclass

import numpy as np

from reviewqueue.analytics.versions import Evidence, comparable, evidence_for
from reviewqueue.policy.inputs import Inputs, cutoff_of
from reviewqueue.policy.models import Policy
from reviewqueue.policy.proposals import propose_to_follow
from reviewqueue.policy.samples import Rates, Sample
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.registry.models import ModelVersion
from scoring.arrays import Floats, Mask
from scoring.decisions.actions import Pricing
from scoring.decisions.costs import Cost, total_with_interval
from scoring.decisions.cutoffs import Cutoff

# With fewer, one large fraud decides the difference, and no interval can be trusted.
MIN_FRAUDS_TO_CALL = 10


@dataclass(frozen=True)
class VersionResult:
    version: ModelVersion
    cutoff: Cutoff
    # Among all the shared payments, labelled or not.
    flagged: int
    outcome: Rates
    cost: Cost


@dataclass(frozen=True)
class Challenge:
    """`saving` is what the challenger would have saved, with its 95% interval."""

    active: VersionResult
    challenger: VersionResult
    is_live: bool
    # What promotion would set, chosen on the shared payments too.
    cutoff_if_promoted: Cutoff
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
    def extra_cost_ends(self) -> tuple[int, int]:
        return -self.saving_high, -self.saving_low

    @property
    def has_few_frauds(self) -> bool:
        return self.frauds < MIN_FRAUDS_TO_CALL

    @property
    def sides(self) -> tuple[VersionResult, VersionResult]:
        return self.active, self.challenger

    @property
    def winner(self) -> ModelVersion | None:
        can_call = self.is_live and not self.has_few_frauds
        if not can_call or self.saving_low <= 0 <= self.saving_high:
            return None
        return self.challenger.version if self.saving > 0 else self.active.version


def compare_with_active(challenger: ModelVersion, policy: Policy) -> Challenge:
    """Over the payments that both scored, and that neither was fitted or calibrated on."""
    # The challenger's payments, which are the fewer.
    inputs, theirs = Inputs.of(policy), evidence_for(challenger)
    ours, payments = theirs.scored_by(policy.version), theirs.payments
    shared = comparable(ours, theirs)
    # History can hold columns that live payments lack, so it serves only until there are some.
    is_live = bool((shared & ~payments.is_history).any())
    shared = shared & ~payments.is_history if is_live else shared
    labelled = Sample.of(ours.only(shared), np.ones(shared.sum(), bool))
    # Verdicts alone cover only what the active version flagged.
    labelled = labelled.where(labelled.shows_missed)

    def chosen(evidence: Evidence, without: Mask | None) -> Cutoff:
        return propose_to_follow(ValidationSet(evidence, also_held_out=without), policy)[0].cutoff

    def side(evidence: Evidence, cutoff: Cutoff) -> tuple[VersionResult, Mask, Floats]:
        sample = labelled.scored_by(evidence.only(shared))
        flagged = shared & cutoff.flags(evidence.payments.scores, payments.amounts)
        rates, cost = sample.rates(cutoff), sample.cost(cutoff, inputs.costs)
        costs = sample.priced(cutoff, Pricing(inputs.costs, inputs.margin))
        summary = VersionResult(evidence.version, cutoff, payments.count(flagged), rates, cost)
        return summary, flagged, costs

    # Neither threshold may be tuned to the rows that it is judged on.
    cutoff = cutoff_of(policy)
    if policy.is_tuned and (own := evidence_for(policy.version, theirs.knowledge)).usable.any():
        is_scored = own.scored_by(challenger)
        cutoff = chosen(own, comparable(own, is_scored) & ~(own.payments.is_history & is_live))
    active, flagged, costs = side(ours, cutoff)
    rival, rival_flagged, rival_costs = side(theirs, chosen(theirs, shared))
    saving, low, high = total_with_interval(costs - rival_costs)
    return Challenge(
        active=active,
        challenger=rival,
        is_live=is_live,
        cutoff_if_promoted=chosen(theirs, None),
        payments=payments.count(shared),
        flagged_by_both=payments.count(flagged & rival_flagged),
        labelled=labelled.payments,
        frauds=labelled.frauds,
        saving=saving,
        saving_low=low,
        saving_high=high,
    )
