"""What payments would have got with a rule, and without it."""

from collections.abc import Collection, Iterable

import numpy as np
from django.utils import timezone

from reviewqueue.analytics.models import RuleSet
from reviewqueue.analytics.payments import Declined, Payments, Ruled
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Action, Policy, Rule, in_force
from reviewqueue.policy.rules.live import rules_met_by
from scoring.arrays import Floats, Ints, Mask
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


def under_present_rules(
    payments: Payments, which: Mask, without: Collection[int] = ()
) -> dict[str, Mask]:
    """Of some payments, which would have met a rule of each kind that is live today."""
    some = payments.take(which)
    scores = np.where(np.isfinite(some.scores), some.scores, np.nan)
    met = {action: np.zeros(len(payments), bool) for action in Action.values}
    for rule, ids in rules_met_by(dict(zip(some.ids.tolist(), scores, strict=True))).items():
        if not rule.is_shadow and rule.pk not in without:
            met[rule.action] |= np.isin(payments.ids, ids)
    return met


def replaced_by(name: str) -> list[int]:
    """A copy keeps its rule's name, and is meant to take its place."""
    rules = Rule.objects.filter(in_force(timezone.now()), name=name, is_shadow=False)
    return sorted(rules.values_list("pk", flat=True))


class Actions:
    """For payments (n,), as they were decided.

    Given other `scores` (n,), they are as the policy would decide them by those.
    """

    def __init__(
        self,
        payments: Payments,
        policy: Policy | None,
        sets: RuleSets,
        scores: Floats | None = None,
    ) -> None:
        flags = declines = np.zeros(len(payments), bool)
        if policy:
            cutoff = cutoff_of(policy)
            given = np.nan_to_num(payments.scores if scores is None else scores, neginf=0)
            flags, declines = (x(given, payments.amounts) for x in (cutoff.flags, cutoff.declines))
        met = sets.by_action(payments)
        if scores is None:
            flags = payments.by_threshold | (payments.ruled == Ruled.SUPPRESSED.value)
            # Where a rule decided, nothing was kept of whether the score would have declined.
            declines = np.where(
                np.any(list(met.values()), axis=0),
                declines & flags,
                np.isin(payments.declines, (Declined.DECLINED, Declined.SAMPLED)),
            )
        self._by_score = np.select([declines, flags], [DECLINE, REVIEW], APPROVE)
        self._is_held = (
            (payments.ruled == Ruled.RAISED.value) & ~met[Action.BLOCK] & ~met[Action.REVIEW]
        )

    def around(self, action: str, meets: Mask, others: dict[str, Mask]) -> tuple[Ints, Ints]:
        """Each one's action without a rule that these meet, and with it."""
        return self._under(others), self._under(others | {action: others[action] | meets})

    def _under(self, met: dict[str, Mask]) -> Ints:
        conditions = [met[Action.BLOCK], met[Action.REVIEW] | self._is_held, met[Action.ALLOW]]
        return np.select(conditions, [DECLINE, REVIEW, APPROVE], self._by_score)
