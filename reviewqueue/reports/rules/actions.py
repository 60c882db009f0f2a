"""What payments would have got with a rule, and without it."""

from collections.abc import Iterable

import numpy as np

from reviewqueue.analytics.models import RuleSet
from reviewqueue.analytics.payments import Declined, Payments, Ruled
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Action, Policy, Rule
from scoring.arrays import Ints, Mask
from scoring.decisions.actions import APPROVE, DECLINE, REVIEW


class RuleSets:
    """The rules that payments met together."""

    def __init__(self) -> None:
        self._rules = {
            pk: set(map(int, x.split())) for pk, x in RuleSet.objects.values_list("pk", "rules")
        }
        self._actions = dict(Rule.objects.filter(is_shadow=False).values_list("pk", "action"))

    def that_met(self, rule_ids: Iterable[int], payments: Payments) -> Mask:
        wanted = set(rule_ids)
        return np.isin(payments.rule_sets, [pk for pk, ids in self._rules.items() if ids & wanted])

    def by_action(self, payments: Payments, without: int | None = None) -> dict[str, Mask]:
        """Which met a live rule of each kind."""
        others = [(pk, action) for pk, action in self._actions.items() if pk != without]
        return {
            action: self.that_met((pk for pk, its in others if its == action), payments)
            for action in Action.values
        }


class Actions:
    """For payments (n,). One with no decision is treated as the policy would treat it."""

    def __init__(self, payments: Payments, policy: Policy | None, sets: RuleSets) -> None:
        self._payments, self._sets = payments, sets
        flags = declines = np.zeros(len(payments), bool)
        if policy:
            cutoff, scores = cutoff_of(policy), payments.scores.clip(0)
            flags, declines = (x(scores, payments.amounts) for x in (cutoff.flags, cutoff.declines))
        is_live, met = payments.policies > 0, sets.by_action(payments)
        was_flagged = payments.by_threshold | (payments.ruled == Ruled.SUPPRESSED.value)
        # Where a rule decided, nothing was kept of whether the score would have declined.
        is_unruled = is_live & ~np.any(list(met.values()), axis=0)
        was_declined = np.isin(payments.declines, (Declined.DECLINED, Declined.SAMPLED))
        self._by_score = np.where(np.where(is_live, was_flagged, flags), REVIEW, APPROVE)
        self._by_score[
            np.where(is_unruled, was_declined, declines & (self._by_score == REVIEW))
        ] = DECLINE
        self._is_held = (
            (payments.ruled == Ruled.RAISED.value) & ~met[Action.BLOCK] & ~met[Action.REVIEW]
        )

    def around(self, action: str, meets: Mask, rule_id: int | None = None) -> tuple[Ints, Ints]:
        """Each one's action without a rule that these meet, and with it."""
        met = self._sets.by_action(self._payments, without=rule_id)
        return self._under(met), self._under(met | {action: met[action] | meets})

    def _under(self, met: dict[str, Mask]) -> Ints:
        conditions = [met[Action.BLOCK], met[Action.REVIEW] | self._is_held, met[Action.ALLOW]]
        return np.select(conditions, [DECLINE, REVIEW, APPROVE], self._by_score)
