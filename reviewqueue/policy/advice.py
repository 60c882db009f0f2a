"""What a proposal would change, in alerts a day and money a month."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from reviewqueue.policy.models import Basis, FlagBy, Objective
from reviewqueue.policy.proposals import Proposal, choose
from reviewqueue.policy.samples import Sample
from scoring.arrays import Mask
from scoring.decisions.costs import total_with_interval
from scoring.decisions.cutoffs import Cutoff

DAYS_A_MONTH = 30
# The rule of three.
UNSEEN_FRAUDS = 3


@dataclass(frozen=True)
class Advice:
    """Money is a month's, at the recent volume. It is None until missed fraud can be estimated."""

    alerts_now: float
    alerts: float
    cost_now: int | None = None
    saving: int = 0
    low: int = 0
    high: int = 0

    @property
    def more_alerts(self) -> float:
        return self.alerts - self.alerts_now

    @property
    def cost(self) -> int | None:
        return None if self.cost_now is None else self.cost_now - self.saving

    @property
    def is_clear(self) -> bool:
        return self.low > 0 or self.high < 0


def advise(present: Cutoff, proposal: Proposal) -> Advice:
    volume, sample = proposal.validation.volume, proposal.validation.chosen_on
    advice = Advice(volume.alerts_per_day(present), volume.alerts_per_day(proposal.cutoff))
    if not (sample and (sample := sample.for_recall)):
        return advice
    pricing = proposal.inputs.pricing
    costs, a_month = pricing.costs, DAYS_A_MONTH * volume.payments_per_day / sample.payments
    now, then = (sample.priced(each, pricing) for each in (present, proposal.cutoff))
    flagged, proposed = (
        each.flags(sample.scores, sample.amounts) for each in (present, proposal.cutoff)
    )
    for half, cutoff in () if present == proposal.cutoff else _out_of_sample(proposal, sample):
        then[half] = sample.priced(cutoff, pricing)[half]
        proposed[half] = cutoff.flags(sample.scores[half], sample.amounts[half])
    saving, low, high = total_with_interval(now - then)
    # Finding no fraud among the payments that change sides does not show that there is none.
    lost, gained = (
        round(UNSEEN_FRAUDS * costs.loss(sample.amounts[rows]).mean()) if rows.any() else 0
        for rows in (flagged & ~proposed, proposed & ~flagged)
    )
    low, high = min(low, saving - lost), max(high, saving + gained)
    saving, low, high = (round(each * a_month) for each in (saving, low, high))
    return replace(advice, cost_now=round(now.sum() * a_month), saving=saving, low=low, high=high)


def with_more_capacity(proposal: Proposal) -> Advice | None:
    """What lifting the capacity would add to the proposal, if that is what holds it back."""
    if proposal.choice.basis != Basis.CAPACITY or proposal.inputs.objective != Objective.COST:
        return None
    return advise(proposal.cutoff, proposal.without_capacity)


def _out_of_sample(proposal: Proposal, sample: Sample) -> Iterator[tuple[Mask, Cutoff]]:
    """A tuned threshold flatters itself, so each half is flagged as the other half would choose."""
    inputs = proposal.inputs
    if inputs.objective == Objective.MANUAL or (inputs.rule, inputs.objective) == (
        FlagBy.SAVING,
        Objective.COST,
    ):
        return
    # Frauds take turns, so that each half has some.
    turns = np.where(sample.is_fraud, sample.is_fraud.cumsum(), np.arange(len(sample.rows)))
    for half in (turns % 2 == 1, turns % 2 == 0):
        if (other := sample.where(~half)).frauds:
            yield half, inputs.cutoff(choose(inputs, other, proposal.validation.volume).threshold)
