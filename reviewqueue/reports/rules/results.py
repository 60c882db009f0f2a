"""What each rule has done lately, or in shadow would have."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from reviewqueue.analytics.knowledge import RECENT_DAYS, Knowledge
from reviewqueue.analytics.payments import from_microseconds
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Rule
from reviewqueue.policy.policies import active_policy
from reviewqueue.reports.dashboards.savings import FRAUD_PARTS, fates_of
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.dashboards.selection import Selection
from reviewqueue.reports.rules.actions import Actions, RuleSets
from reviewqueue.transactions.days import day_of, start_of
from scoring.arrays import UNKNOWN
from scoring.decisions.changes import Change, price_change
from scoring.evaluation.posterior import Posterior

# Only so many of the commonest sets of rules get fraud rates of their own.
MOST_SEGMENTS = 20
NEW_FOR, MANY_CHANGED, ENOUGH_LABELLED = timedelta(days=14), 100, 10
_LET_THROUGH = FRAUD_PARTS.index("let_through")


@dataclass(frozen=True)
class RuleResult:
    since: datetime
    matches: int
    change: Change
    is_idle: bool
    # Fresh payments have no labels, so a few of them look good whatever they are.
    can_be_judged: bool

    @property
    def has_stopped_paying(self) -> bool:
        return self.can_be_judged and (self.change.net_saving.high or 0) < 0


def results_of(rules: Sequence[Rule], knowledge: Knowledge | None = None) -> dict[Rule, RuleResult]:
    """Over the last 28 days that end with a live payment. Empty until there is one."""
    knowledge, policy = knowledge or Knowledge(), active_policy()
    days = knowledge.days.take(knowledge.days.last_policies > 0)
    if not (rules and len(days)):
        return {}
    last = from_microseconds(min(days.last_times.max(), knowledge.now))
    since = start_of(day_of(last, knowledge.zone) - timedelta(RECENT_DAYS - 1), knowledge.zone)
    selection, sets = Selection(Scope(since), knowledge=knowledge), RuleSets()
    payments, pricing = selection.payments, Inputs.of(policy).pricing
    codes = np.array(payments.rule_sets, np.int64)
    commonest = np.argsort(-np.bincount(codes, payments.counts))[: MOST_SEGMENTS + 1]
    posterior = Posterior(knowledge.observations(payments, codes * np.isin(codes, commonest)))
    actions, released = Actions(payments, policy, sets), fates_of(payments) == _LET_THROUGH
    new_from = from_microseconds(knowledge.now) - NEW_FOR

    def result(rule: Rule) -> RuleResult:
        meets = sets.that_met([rule.pk], payments) & selection.in_scope
        change = price_change(
            posterior,
            payments.amounts,
            *actions.around(rule.action, meets, sets.by_action(payments, without=rule.pk)),
            pricing,
            with_luck=False,
            released=None if rule.is_shadow else released,
        )
        can_be_judged = (
            rule.created_at < new_from
            or change.payments >= MANY_CHANGED
            or payments.count(meets & (payments.labels != UNKNOWN)) >= ENOUGH_LABELLED
        )
        is_idle = rule.created_at < since and not meets.any()
        return RuleResult(since, payments.count(meets), change, is_idle, can_be_judged)

    return {rule: result(rule) for rule in rules}
