"""What an admin says about costs and aims."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from reviewqueue import money
from reviewqueue.errors import Refusal
from reviewqueue.policy.models import USUAL_MARGIN, FlagBy, Objective, Policy, StartingCosts
from scoring.decisions.actions import Pricing
from scoring.decisions.costs import Costs
from scoring.decisions.cutoffs import BySaving, ByScore, Cutoff, Measure

MONEY_INPUTS = ("review_cost", "false_alarm_cost", "fraud_fee")
COST_INPUTS = (*MONEY_INPUTS, "loss_rate")
STARTING_INPUTS = (*COST_INPUTS, "margin", "daily_capacity")
TARGETED = (Objective.RECALL, Objective.PRECISION, Objective.MANUAL)
MAX_COST = 10**9
MAX_CAPACITY = 10**9
MAX_POLICY_REASON = 1_000


@dataclass(frozen=True)
class Inputs:
    review_cost: int = 3 * money.SCALE
    false_alarm_cost: int = 0
    fraud_fee: int = 15 * money.SCALE
    loss_rate: float = 1.0
    margin: float = USUAL_MARGIN
    daily_capacity: int | None = None
    costs_are_placeholders: bool = True
    rule: str = FlagBy.SCORE
    rule_is_chosen: bool = False
    objective: str = Objective.COST
    target: float | None = None
    decline: bool = False
    # These two are estimated, and not entered.
    good_rejected: float = 0
    fraud_passed: float = 0

    @classmethod
    def of(cls, policy: Policy | None) -> "Inputs":
        if policy:
            return cls(**{each.name: getattr(policy, each.name) for each in fields(cls)})
        entered = StartingCosts.objects.values(*STARTING_INPUTS).first()
        return cls(**entered, costs_are_placeholders=False) if entered else cls()

    @property
    def costs(self) -> Costs:
        return Costs(self.review_cost, self.false_alarm_cost, self.fraud_fee, self.loss_rate)

    @property
    def pricing(self) -> Pricing:
        return Pricing(self.costs, self.margin, self.good_rejected, self.fraud_passed)

    @property
    def are_own(self) -> bool:
        """Whether any cost, the capacity or the aim differs from what every team starts with."""
        names = (*COST_INPUTS, "daily_capacity", "objective")
        return any(getattr(self, name) != getattr(Inputs(), name) for name in names)

    @property
    def measure(self) -> Measure:
        return BySaving(self.costs, money.SCALE) if self.rule == FlagBy.SAVING else ByScore()

    def cutoff(self, threshold: float) -> Cutoff:
        return Cutoff(self.measure, threshold, self.pricing if self.decline else None)

    def aiming_at(self, objective: Objective, target: float | None = None) -> "Inputs":
        return replace(self, objective=objective, target=target)

    def with_changes(self, changes: Mapping[str, Any]) -> "Inputs":
        """Apply what an admin entered, with money as decimals. What is left out keeps its value."""
        entered: dict[str, Any] = {
            name: money.from_decimal(value) if name in MONEY_INPUTS else value
            for name, value in changes.items()
        }
        changed = replace(self, **entered)
        if entered.keys() & COST_INPUTS:
            changed = replace(changed, costs_are_placeholders=False)
        if "rule" in entered:
            changed = replace(changed, rule_is_chosen=True)
        elif not changed.rule_is_chosen and changed.objective != Objective.COST:
            changed = replace(changed, rule=FlagBy.SCORE)
        if changed.objective not in TARGETED:
            if entered.get("target") is not None:
                raise Refusal(
                    'A target is only for the objectives "recall", "precision" and "manual".'
                )
            return replace(changed, target=None)

        is_manual = changed.objective == Objective.MANUAL
        # A recall is no threshold, and a score is no saving.
        means_the_same = changed.objective == self.objective and not (
            is_manual and changed.rule != self.rule
        )
        if changed.target is None or not (means_the_same or "target" in entered):
            what = "threshold" if is_manual else f"{changed.objective} to reach"
            raise Refusal(f"Give the {what} as the target.")
        if not is_manual and not 0 < changed.target <= 1:
            raise Refusal(
                f"A target {changed.objective} is a share above 0 and up to 1, such as 0.8."
            )
        if abs(changed.target) >= money.LIMIT:
            raise Refusal(f"A target must be below {money.LIMIT:,}.")
        return changed


def cutoff_of(policy: Policy) -> Cutoff:
    return Inputs.of(policy).cutoff(policy.threshold)
