"""What reviewing saved and cost, at the costs of the policy that decided each payment."""

from dataclasses import dataclass

import numpy as np

from reviewqueue.analytics.evidence.columns import Review, Ruled
from reviewqueue.analytics.evidence.snapshot import Snapshot
from reviewqueue.policy.models import Policy
from scoring.arrays import FRAUD, LEGITIMATE, Floats, Ints, Mask
from scoring.evaluation.knowledge import Source

CAUGHT_PARTS = ("caught", "caught_by_rules")
LOST_PARTS = ("let_through", "missed", "passed_by_rules")
FRAUD_PARTS = (*CAUGHT_PARTS, *LOST_PARTS, "on_hold", "stopped")
COST_PARTS = ("reviews", "spot_checks", "false_alarms", "rules")
# What the threshold alone has cost: a fraud that only a rule caught is one that it missed.
THRESHOLD_COST_PARTS = (
    "let_through",
    "missed",
    "caught_by_rules",
    "reviews",
    "spot_checks",
    "false_alarms",
)


@dataclass(frozen=True)
class Subtotal:
    payments: int
    amount: int

    def __add__(self, other: "Subtotal") -> "Subtotal":
        return Subtotal(self.payments + other.payments, self.amount + other.amount)


@dataclass(frozen=True)
class Savings:
    """By part. `asserted` is the fraud that only a verdict says is so. Costs are all confirmed."""

    confirmed: dict[str, Subtotal]
    asserted: dict[str, Subtotal]

    def total(self, *parts: str) -> Subtotal:
        return sum(
            (side[part] for part in parts for side in (self.confirmed, self.asserted)),
            Subtotal(0, 0),
        )

    @property
    def confirmed_catch(self) -> int:
        return sum(self.confirmed[part].amount for part in CAUGHT_PARTS)

    @property
    def asserted_catch(self) -> int:
        return sum(self.asserted[part].amount for part in CAUGHT_PARTS)

    @property
    def confirmed_net(self) -> int:
        return self.confirmed_catch - self.total(*COST_PARTS).amount

    @property
    def net(self) -> int:
        """The gain over reviewing nothing."""
        return self.confirmed_net + self.asserted_catch


class SavingsEntries:
    """The decided payments that gained or cost anything, each placed in its parts."""

    def __init__(self, snapshot: Snapshot, decided: Mask, policies: list[Policy]) -> None:
        columns = snapshot.columns
        matters = (columns.labels == FRAUD) | (columns.reviews != Review.NONE.value)
        self.rows = rows = np.flatnonzero(decided & matters)
        labels, sources = snapshot.knowledge.labels[rows], columns.sources[rows]
        by_threshold, reviews = columns.by_threshold[rows], columns.reviews[rows]
        by_rule, suppressed = (
            columns.ruled[rows] == each for each in (Ruled.RAISED, Ruled.SUPPRESSED)
        )
        flagged = by_threshold | by_rule

        def priced(name: str) -> Floats:
            by_id = np.zeros(max(each.pk for each in policies) + 1)
            by_id[[each.pk for each in policies]] = [getattr(each, name) for each in policies]
            return by_id[columns.policies[rows]]

        is_fraud, charged_back = labels == FRAUD, columns.charged_back_seconds[rows]
        is_charged_back = charged_back > 0
        # A verdict given after the chargeback saved nothing.
        is_late = is_charged_back & (charged_back < columns.decided_seconds[rows])
        is_waiting = np.isin(reviews, (Review.OPEN, Review.STALLED)) & ~is_charged_back
        caught = is_fraud & flagged & (reviews == Review.FRAUD.value) & ~is_late
        on_hold = is_fraud & flagged & is_waiting
        lost = is_fraud & ~caught & ~on_hold & (columns.went_through[rows] | is_charged_back)
        losses = np.rint(priced("loss_rate") * columns.amounts[rows]) + priced("fraud_fee")
        looks = columns.times_reviewed[rows]
        spent = looks * priced("review_cost")

        is_good, trouble = labels == LEGITIMATE, priced("false_alarm_cost")

        self.is_asserted = is_fraud & (sources == Source.VERDICT.value)
        self._parts: dict[str, tuple[Mask, Floats]] = {
            "caught": (caught & by_threshold, losses),
            "caught_by_rules": (caught & by_rule, losses),
            "let_through": (lost & flagged, losses),
            "missed": (lost & ~flagged & ~suppressed, losses),
            "passed_by_rules": (lost & suppressed, losses),
            "on_hold": (on_hold, losses),
            "stopped": (is_fraud & ~caught & ~on_hold & ~lost, losses),
            "reviews": (by_threshold & (looks > 0), spent),
            "spot_checks": (~flagged & (looks > 0), spent),
            "false_alarms": (by_threshold & is_good, trouble),
            "rules": (by_rule, spent + is_good * trouble),
        }

    def within(self, part: str, is_asserted: bool | None = None) -> Mask:
        rows = self._parts[part][0]
        if is_asserted is None:
            return rows
        matching: Mask = (self.is_asserted & (part in FRAUD_PARTS)) == is_asserted
        return rows & matching

    def by_group(self, groups: Ints, count: int) -> list[Savings]:
        """Given each entry's group, from 0."""

        def side(is_asserted: bool) -> list[dict[str, Subtotal]]:
            sums: list[dict[str, Subtotal]] = [{} for _ in range(count)]
            for part, (_, amounts) in self._parts.items():
                rows = self.within(part, is_asserted)
                payments = np.bincount(groups[rows], minlength=count).tolist()
                totals = np.bincount(groups[rows], amounts[rows], count).tolist()
                for each, number, total in zip(sums, payments, totals, strict=True):
                    each[part] = Subtotal(number, int(total))
            return sums

        return [Savings(*sides) for sides in zip(side(False), side(True), strict=True)]

    def in_all(self) -> Savings:
        return self.by_group(np.zeros(len(self.rows), np.int64), 1)[0]
