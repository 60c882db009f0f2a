"""Choosing a threshold from an admin's inputs."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reviewqueue.errors import Refusal
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Basis, FlagBy, Objective, Policy
from reviewqueue.policy.samples import Sample
from reviewqueue.policy.validation import ValidationSet, Volume
from scoring.decisions import thresholds
from scoring.decisions.cutoffs import ALWAYS_FLAGGED_FROM, Cutoff

TOP_SHARE = 0.01
NEED_RECALL = (Objective.RECALL, Objective.F1)


@dataclass(frozen=True)
class Shortfall:
    """Why the inputs cannot be met, and the nearest ones that can."""

    reason: str
    offer: Inputs


@dataclass(frozen=True)
class ThresholdChoice:
    threshold: float
    basis: Basis
    shortfall: Shortfall | None = None


@dataclass(frozen=True)
class Proposal:
    """A threshold for a version. With a shortfall it is the offer's, and cannot be applied."""

    validation: ValidationSet
    inputs: Inputs
    choice: ThresholdChoice
    unmet_aim: dict[str, Any] = field(default_factory=dict)

    @property
    def cutoff(self) -> Cutoff:
        return self.inputs.cutoff(self.choice.threshold)

    @property
    def without_capacity(self) -> "Proposal":
        return propose(self.validation, replace(self.inputs, daily_capacity=None))


def propose(validation: ValidationSet, inputs: Inputs) -> Proposal:
    """Nothing is stored."""
    version, posterior = validation.version, validation.evidence.posterior
    rejected, passed = (
        (round(each.value, 4) for each in posterior.mistakes)
        if posterior.doubts_verdicts
        else (0, 0)
    )
    inputs = replace(inputs, good_rejected=rejected, fraud_passed=passed)
    if not inputs.rule_is_chosen:
        by_score = replace(inputs, rule=FlagBy.SCORE)
        if version.is_calibrated and inputs.objective == Objective.COST:
            proposal = _propose(validation, replace(inputs, rule=FlagBy.SAVING))
            if not proposal.choice.shortfall:
                return proposal
        return _propose(validation, by_score)
    # Ranks leave no rule to choose, so this must not keep a later model from `saving`.
    return _propose(validation, replace(inputs, rule_is_chosen=version.is_calibrated))


def _propose(validation: ValidationSet, inputs: Inputs) -> Proposal:
    version = validation.version
    if inputs.rule == FlagBy.SAVING and not version.is_calibrated:
        raise Refusal(
            f"The rule saving needs probabilities, and the scores of {version.name} are only "
            "ranks. Use the rule score, or train a model on labels."
        )
    if inputs.decline and not version.is_calibrated:
        raise Refusal(
            f"Declining needs probabilities, and the scores of {version.name} are only ranks. "
            "Train a model on labels, or write a rule that blocks."
        )
    is_probability = version.is_calibrated and inputs.rule == FlagBy.SCORE
    is_manual = inputs.objective == Objective.MANUAL
    if is_manual and is_probability and not 0 <= (inputs.target or 0) <= 1:
        raise Refusal("This model's scores are probabilities, so a threshold is from 0 to 1.")
    return Proposal(validation, inputs, choose(inputs, validation.chosen_on, validation.volume))


def propose_to_follow(
    validation: ValidationSet, present: Policy | None
) -> tuple[Proposal, list[str]]:
    """For another version. A threshold set by hand stays if its scores mean the same."""
    inputs = replace(Inputs.of(present), **(present.unmet_aim if present else {}))
    is_alike = present and present.version.is_calibrated and validation.version.is_calibrated
    if inputs.objective == Objective.MANUAL and not is_alike:
        inputs = inputs.aiming_at(Objective.COST)
    proposal, given_up = propose_nearest(validation, inputs)
    aim = {name: getattr(inputs, name) for name in ("rule", "objective", "target") if given_up}
    if inputs.decline and not proposal.inputs.decline:
        aim["decline"] = True
        given_up.append("Nothing is declined while the scores are only ranks.")
    return replace(proposal, unmet_aim=aim), given_up


def propose_nearest(validation: ValidationSet, wanted: Inputs) -> tuple[Proposal, list[str]]:
    """The nearest to these inputs that a version can meet, and what had to give."""
    inputs, given_up = wanted, []
    if not validation.version.is_calibrated:
        inputs = replace(inputs, rule=FlagBy.SCORE, decline=False)
    while shortfall := (proposal := propose(validation, inputs)).choice.shortfall:
        inputs = shortfall.offer
        given_up.append(shortfall.reason)
    return proposal, given_up


def choose(inputs: Inputs, sample: Sample | None, volume: Volume) -> ThresholdChoice:
    wanted = _aim(inputs, sample, volume, -np.inf)
    if inputs.daily_capacity is None:
        return wanted
    most = volume.most_within(inputs.daily_capacity)
    if volume.alerts(inputs.cutoff(wanted.threshold)) <= most:
        return wanted

    bound = _aim(inputs, sample, volume, _lowest_within(inputs, volume, most))
    if volume.alerts(cutoff := inputs.cutoff(bound.threshold)) > most:
        alone = (
            f"those alone are {volume.alerts_per_day(cutoff):,.1f} a day, which is over capacity."
        )
        if inputs.decline and inputs.rule == FlagBy.SAVING:
            reason = f"A tenth of the payments that would be declined are reviewed, and {alone}"
        else:
            reason = (
                f"The rule saving flags every probability of {ALWAYS_FLAGGED_FROM:.0%} or more, "
                f"and {alone}"
            )
        by_score = replace(inputs, rule=FlagBy.SCORE)
        offer = by_score.aiming_at(Objective.COST) if bound.basis == Basis.MANUAL else by_score
        return ThresholdChoice(bound.threshold, Basis.CAPACITY, Shortfall(reason, offer))
    return replace(bound, basis=Basis.CAPACITY)


def _lowest_within(inputs: Inputs, volume: Volume, most: int) -> float:
    ranked = volume.ranked(inputs.measure)
    if not inputs.decline:
        return thresholds.lowest_flagging(ranked, most)
    values = np.append(ranked.values[ranked.values < np.inf], thresholds.above_all(ranked.values))
    place = bisect_left(values, True, key=lambda each: volume.alerts(inputs.cutoff(each)) <= most)
    return float(values[min(place, len(values) - 1)])


def _aim(inputs: Inputs, sample: Sample | None, volume: Volume, at_least: float) -> ThresholdChoice:
    objective, target = Objective(inputs.objective), inputs.target or 0.0
    if objective == Objective.MANUAL:
        return ThresholdChoice(max(target, at_least), Basis.MANUAL)
    if objective == Objective.COST and inputs.rule == FlagBy.SAVING:
        # Nothing to tune: a review pays whenever it is expected to save anything.
        return ThresholdChoice(max(0.0, at_least), Basis.COST)
    if sample is None and objective == Objective.COST:
        top = thresholds.top_share(volume.ranked(inputs.measure), TOP_SHARE)
        return ThresholdChoice(max(top, at_least), Basis.TOP_SHARE)
    judged = sample.for_recall if sample and objective in NEED_RECALL else sample
    if judged is None:
        reason = "That aim needs chargebacks or labelled history, to show what is missed."
        offer = inputs.aiming_at(Objective.COST)
        return replace(_aim(offer, sample, volume, at_least), shortfall=Shortfall(reason, offer))

    costs = judged.curve(inputs.measure, inputs.costs)
    if objective == Objective.COST:
        return ThresholdChoice(thresholds.cheapest(costs, at_least=at_least), Basis.COST)
    best_f1 = ThresholdChoice(thresholds.best_f1(costs.curve, at_least=at_least), Basis.F1)
    if objective == Objective.F1:
        return best_f1
    search = thresholds.best_precision if objective == Objective.RECALL else thresholds.best_recall
    if (found := search(costs.curve, target, at_least=at_least)) is not None:
        return ThresholdChoice(found, Basis(objective))
    within = " within capacity" if at_least > -np.inf else ""
    reason = f"No threshold{within} reaches {objective.value} of {100 * target:g}%."
    return replace(best_f1, shortfall=Shortfall(reason, inputs.aiming_at(Objective.F1)))
