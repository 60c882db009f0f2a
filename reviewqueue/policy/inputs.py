"""What an admin says about costs and aims."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from reviewqueue import money
from reviewqueue.errors import Refusal
from reviewqueue.policy.models import Objective, Policy, Rule
from scoring.costs import Costs

MONEY_INPUTS = ("review_cost", "false_alarm_cost", "fraud_fee")
MAX_COST = 10**9
MAX_CAPACITY = 10**9
MAX_REASON_LENGTH = 1_000


@dataclass(frozen=True)
class Inputs:
    review_cost: int = 3 * money.SCALE
    false_alarm_cost: int = 0
    fraud_fee: int = 15 * money.SCALE
    loss_rate: float = 1.0
    daily_capacity: int | None = None
    costs_are_placeholders: bool = True
    rule: str = Rule.SCORE
    objective: str = Objective.COST
    target: float | None = None

    @classmethod
    def of(cls, policy: Policy | None) -> "Inputs":
        if policy is None:
            return cls()
        return cls(**{each.name: getattr(policy, each.name) for each in fields(cls)})

    @property
    def costs(self) -> Costs:
        return Costs(self.review_cost, self.false_alarm_cost, self.fraud_fee, self.loss_rate)

    def for_new_scores(self) -> "Inputs":
        """The same costs for another version, where a hand-set threshold would mean nothing."""
        return replace(self, objective=Objective.COST, target=None)

    def with_changes(self, changes: Mapping[str, Any]) -> "Inputs":
        """Apply what an admin entered, with money as decimals. What is left out keeps its value."""
        entered: dict[str, Any] = {
            name: money.from_decimal(value) if name in MONEY_INPUTS else value
            for name, value in changes.items()
        }
        changed = replace(self, **entered)
        if entered.keys() & {*MONEY_INPUTS, "loss_rate"}:
            changed = replace(changed, costs_are_placeholders=False)
        if changed.objective == Objective.MANUAL:
            if changed.target is None:
                raise Refusal("To set the threshold by hand, give it as the target.")
            return changed
        if entered.get("target") is not None:
            raise Refusal('A target is used only with the objective "manual".')
        return replace(changed, target=None)
