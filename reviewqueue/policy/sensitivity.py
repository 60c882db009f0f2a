"""How far the answer moves if a cost is really half, or double, what was entered."""

from dataclasses import dataclass, replace
from typing import Any

from reviewqueue.policy.inputs import COST_INPUTS, Inputs
from reviewqueue.policy.models import FlagBy, Objective
from reviewqueue.policy.proposals import Proposal, choose


@dataclass(frozen=True)
class Variation:
    """The cheapest threshold under one changed cost, and what keeping the proposal would add."""

    name: str
    factor: float
    inputs: Inputs
    threshold: float
    alerts_per_day: float
    regret: int


def variations(proposal: Proposal) -> list[Variation]:
    """Empty with no labelled payments. A cost that the factor leaves as it is has no entry."""
    if (sample := proposal.validation.chosen_on) is None:
        return []
    entered, volume = proposal.inputs.aiming_at(Objective.COST), proposal.validation.volume
    whole = sample
    if entered.rule == FlagBy.SAVING and not entered.decline:
        # Each variation would price every payment anew, and most pay under none.
        widest = entered
        for name, factor in zip(COST_INPUTS, (0.5, 0.5, 2, 2), strict=True):
            widest = _scaled(widest, name, factor)
        paying = widest.cutoff(0)
        sample, volume = sample.within(paying), volume.within(paying)

    found = []
    for name in COST_INPUTS:
        for factor in (0.5, 2):
            if (inputs := _scaled(entered, name, factor)) == entered:
                continue
            cutoff = inputs.cutoff(choose(inputs, sample, volume).threshold)
            kept, best = (
                whole.cost(proposal.cutoff, inputs.costs),
                sample.cost(cutoff, inputs.costs),
            )
            regret = kept.total - best.total
            daily = volume.alerts_per_day(cutoff)
            found.append(Variation(name, factor, inputs, cutoff.threshold, daily, regret))
    return found


def _scaled(inputs: Inputs, name: str, factor: float) -> Inputs:
    value = getattr(inputs, name) * factor
    scaled: dict[str, Any] = {name: min(value, 1.0) if name == "loss_rate" else round(value)}
    return replace(inputs, **scaled)
