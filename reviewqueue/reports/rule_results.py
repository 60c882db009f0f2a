"""What a review rule has found, and what it would have found in past payments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.models import RuleSet
from reviewqueue.analytics.payments import Payments, Ruled, from_microseconds
from reviewqueue.analytics.reading import read_payments, with_scores_of
from reviewqueue.analytics.versions import EVIDENCE_DAYS, Evidence
from reviewqueue.database.reading import read_ids
from reviewqueue.database.selects import among
from reviewqueue.policy.conditions import Condition, meeting, read_for
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import ReviewRule
from reviewqueue.policy.policies import active_policy
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.dashboards.selection import Selection
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import UNKNOWN, Ints
from scoring.evaluation.estimates import Part, parts
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.posterior import Posterior

MOST_PREVIEWED, MOST_LOOKED_UP, EXAMPLES = 20_000, 3_000, 8
# Only so many of the commonest sets of rules get fraud rates of their own.
MOST_SEGMENTS = 20


@dataclass(frozen=True)
class RuleStats:
    part: Part
    frauds: int
    fraud_amount: int
    unknown: int

    def __add__(self, other: "RuleStats") -> "RuleStats":
        return RuleStats(*map(add, vars(self).values(), vars(other).values()))

    @property
    def payments(self) -> int:
        return round(self.part.payments)

    @property
    def fraud_share(self) -> Estimate:
        return self.part.fraud_share


@dataclass(frozen=True)
class Preview:
    looked_at: int
    is_sampled: bool
    a_day: float
    # Those that were flagged or passed, or in history would be, and those with no score.
    flagged: RuleStats
    passed: RuleStats
    unscored: RuleStats
    example_ids: list[int]

    @property
    def matched(self) -> RuleStats:
        return self.flagged + self.passed + self.unscored

    @property
    def scored(self) -> int:
        return self.flagged.payments + self.passed.payments


def sets_with(rules: Sequence[ReviewRule]) -> dict[ReviewRule, list[int]]:
    sets = {pk: text.split() for pk, text in RuleSet.objects.values_list("pk", "rules")}
    return {rule: [pk for pk, ids in sets.items() if str(rule.pk) in ids] for rule in rules}


def results_of(rules: Sequence[ReviewRule]) -> dict[ReviewRule, tuple[RuleStats, RuleStats]]:
    """Among the live payments that met each, and those where it overruled the threshold."""
    selection = Selection(Scope())
    payments, theirs = selection.payments, sets_with(rules)
    codes, kinds = np.unique([0, *(pk for each in theirs.values() for pk in each)]), len(Ruled)
    places = np.where(np.isin(payments.rule_sets, codes), codes.searchsorted(payments.rule_sets), 0)
    commonest = np.argsort(-np.bincount(places, payments.counts))[: MOST_SEGMENTS + 1]
    segments = places * np.isin(places, commonest)
    posterior = Posterior(selection.knowledge.observations(payments, segments))
    groups = np.where(places > 0, kinds * places + payments.ruled, -1)
    stats = _stats(payments, selection.knowledge, posterior, groups, kinds * len(codes))

    def summed(rule: ReviewRule, ruled: Sequence[Ruled]) -> RuleStats:
        rows = codes.searchsorted(theirs[rule]).tolist()
        return reduce(add, (stats[kinds * row + each] for row in rows for each in ruled), stats[0])

    return {
        rule: (
            summed(rule, list(Ruled)),
            summed(rule, [Ruled.RAISED if rule.raises else Ruled.SUPPRESSED]),
        )
        for rule in rules
    }


def preview(conditions: list[Condition]) -> Preview:
    """Over the latest 90 days that had payments, history among them."""
    policy, knowledge = active_policy(), Knowledge()
    days = knowledge.decisions.days
    is_recent = np.isin(days.periods >> 1, np.unique(days.periods >> 1)[-EVIDENCE_DAYS:])
    others, looked_at = (
        knowledge.decisions.sample(is_recent, MOST_PREVIEWED),
        int(days.payments[is_recent].sum()),
    )
    tested = others
    if (
        len(others) < looked_at
        and (ids := _looked_up(conditions, int(days.first_times[is_recent].min()))) is not None
    ):
        tested, _ = read_payments(ids, knowledge.zone)
    frame = read_for(conditions, Transaction.objects.filter(among("pk", tested.ids.tolist())))
    met = tested.take(np.isin(tested.ids, frame["id"][meeting(conditions, frame)]))
    others = others.take(~np.isin(others.ids, met.ids))

    sides = np.where(met.policies > 0, met.by_threshold | (met.ruled == Ruled.SUPPRESSED.value), 2)
    if policy and (rows := np.flatnonzero(met.policies == 0)).size:
        scored = Evidence(policy.version, knowledge, with_scores_of(policy.version, met.take(rows)))
        flags = cutoff_of(policy).flags(scored.payments.scores, scored.payments.amounts)
        sides[rows] = np.where(scored.usable, flags, 2)
    payments, groups = Payments.joined([met, others]), np.append(sides, np.full(len(others), -1))
    seen = knowledge.observations(payments, (groups >= 0).astype(np.int64))
    passed, flagged, unscored = _stats(
        payments, knowledge, Posterior(seen, is_sampled=True), groups, 3
    )
    return Preview(
        looked_at,
        tested.count() > len(tested),
        met.count() / max(looked_at, 1) * knowledge.payments_per_day,
        flagged,
        passed,
        unscored,
        example_ids=met.ids[::-1][:EXAMPLES].tolist(),
    )


def _looked_up(conditions: list[Condition], since: int) -> Ints | None:
    """By an entity's index, since a sample would miss a short list. None if there are too many."""
    columns = {each.name: each for each in current_organisation().all_entity_types}
    for each in conditions:
        entity = columns.get(each["field"])
        if entity and each["test"] == "in" and (each.get("is_entity") or not entity.attribute):
            listed = Transaction.objects.filter(
                among(entity.column, each["values"]),
                **{f"{entity.column}__gt": ""},
                occurred_at__gte=from_microseconds(since),
            )
            if len(ids := read_ids(listed[: MOST_LOOKED_UP + 1])) <= MOST_LOOKED_UP:
                return ids
    return None


def _stats(
    payments: Payments, knowledge: Knowledge, posterior: Posterior, groups: Ints, count: int
) -> list[RuleStats]:
    is_fraud = payments.is_fraud
    sums = (
        np.bincount(groups + 1, payments.counts * each, count + 1)[1:].round().astype(int).tolist()
        for each in (is_fraud, is_fraud * payments.amounts, knowledge.labels(payments) == UNKNOWN)
    )
    return list(map(RuleStats, parts(posterior, groups, count), *sums))
