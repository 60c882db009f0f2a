"""What declining would do, against review alone."""

from dataclasses import dataclass, replace

from reviewqueue.policy.advice import DAYS_A_MONTH, Advice, advise
from reviewqueue.policy.proposals import Proposal, propose
from reviewqueue.policy.validation import ValidationSet
from scoring.decisions.cutoffs import Cutoff
from scoring.evaluation.intervals import Estimate


@dataclass(frozen=True)
class DeclineEffect:
    """`proposal` declines. Counts are a month's."""

    proposal: Proposal
    advice: Advice
    declines: float
    turned_away: Estimate


def decline_effect(proposal: Proposal) -> DeclineEffect | None:
    """With its other inputs as they are. None if its scores are only ranks."""
    validation, inputs = proposal.validation, proposal.inputs
    if not validation.version.is_calibrated:
        return None
    other = propose(validation, replace(inputs, decline=not inputs.decline))
    without, declining = (other, proposal) if inputs.decline else (proposal, other)
    return DeclineEffect(
        declining,
        advise(without.cutoff, declining),
        DAYS_A_MONTH * validation.volume.declines_per_day(declining.cutoff),
        turned_away(validation, declining.cutoff, DAYS_A_MONTH),
    )


def turned_away(validation: ValidationSet, cutoff: Cutoff, days: int) -> Estimate:
    """The good payments that it would decline in so many days."""
    if not (declines := days * validation.volume.declines_per_day(cutoff)):
        return Estimate(0, 0, 0)
    sample = validation.chosen_on
    share = sample and sample.fraud_share(cutoff.declines(sample.scores, sample.amounts))
    if not share or share.value is None or share.low is None or share.high is None:
        return Estimate(missing="Too few of the payments that it would decline have a label.")
    value, low, high = (declines * (1 - each) for each in (share.value, share.high, share.low))
    return Estimate(value, low, high, share.count)
