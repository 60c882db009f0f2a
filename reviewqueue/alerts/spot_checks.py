"""Spot checks: alerts drawn at random from what was not flagged, within a budget."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import QuerySet

from reviewqueue.alerts.models import SpotBudget
from reviewqueue.alerts.raising import AlertCandidate, raise_spot_checks
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.database.counters import own_row
from reviewqueue.database.rows import save_fields
from reviewqueue.database.selects import Select, among, built_once
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.policy.models import Policy
from reviewqueue.transactions.models import Decision, Outcome, PaymentStatus
from scoring.arrays import Ints
from scoring.evaluation.spot_checks import Draw, draw_by_band
from scoring.models.wording import Reason

# Bounds the commit that records every probability. Older payments then have none, and stay unknown.
LARGEST_POOL = 50_000


class SpotCheckQuota(NamedTuple):
    """So many spot checks, from the payments with ids in this range."""

    first_id: int
    last_id: int
    checks: int


@dataclass(frozen=True)
class SpotCheckSample:
    """A pool of payments, by rising id, and how the draw from it went."""

    ids: Ints
    draw: Draw

    def drawn_by_policy(self) -> dict[Policy, list[AlertCandidate]]:
        return by_policy(Decision.objects.filter(pk__in=self.ids[self.draw.drawn].tolist()))


def checkable() -> QuerySet[Decision]:
    """Approved payments that are still at risk, and have neither an alert nor a rule's word."""
    return Decision.objects.filter(
        flagged=False,
        outcome=Outcome.APPROVE,
        ruling="",
        transaction__status=PaymentStatus.AUTHORISED,
        transaction__amount__gte=0,
        transaction__erased_at=None,
        transaction__alert=None,
    )


def by_policy(decisions: QuerySet[Decision]) -> dict[Policy, list[AlertCandidate]]:
    candidates = defaultdict(list)
    for policy, *row in decisions.order_by("pk").values_list(
        "policy", "pk", "score", "transaction__reporting_amount"
    ):
        candidates[policy].append(AlertCandidate._make(row))
    policies = Policy.objects.select_related("version").filter(pk__in=candidates)
    return {each: candidates[each.pk] for each in policies}


def earn_spot_checks(decided: Collection[int], flagged: int) -> SpotCheckQuota | None:
    """Add newly decided payments to the budget and the pool, and spend whole checks."""
    if not (share := current_review_settings().spot_check_share):
        for each in _unlocked_budgets().objects():
            each.delete()
        return None
    budget, first, last = own_row(_unlocked_budgets(), SpotBudget()), min(decided), max(decided)
    budget.add(SpotBudget(credit=share * flagged, first_id=first, last_id=last))
    # Or twenty alerts at 5% could come to just under one.
    checks, budget.credit = divmod(round(budget.credit, 9), 1)
    quota = SpotCheckQuota(budget.first_id or first, budget.last_id or last, int(checks))
    if checks:
        budget.first_id = budget.last_id = None
    save_fields(budget, "credit", "first_id", "last_id")
    return quota if checks else None


@built_once
def _unlocked_budgets() -> QuerySet[SpotBudget]:
    return SpotBudget.objects.select_for_update(skip_locked=True)


def draw_spot_checks(allowance: SpotCheckQuota) -> SpotCheckSample:
    """Nothing is stored."""
    newest_first = _drawable(allowance.first_id, allowance.last_id).order_by("-pk")
    ids, scores = Select.of(newest_first.values_list("pk", "score")[:LARGEST_POOL]).columns()
    draw = draw_by_band(np.array(scores[::-1], float), allowance.checks, np.random.default_rng())
    return SpotCheckSample(np.array(ids[::-1], np.int64), draw)


def store_sample(sample: SpotCheckSample, reasons: Mapping[int, list[Reason]]) -> bool:
    """False if the draw no longer fits the payments. Call in `scoring_transaction`."""
    ids, (bands, probabilities, drawn) = sample.ids, sample.draw
    if not len(ids):
        return True
    first, last = int(ids[0]), int(ids[-1])
    in_no_draw = Decision.objects.filter(pk__gte=first, pk__lte=last, draw_probability=None)
    (undrawn,) = Select.of(in_no_draw.values_list("pk")).columns()
    chosen = _drawable(first, last).filter(pk__in=ids[drawn].tolist())
    if not np.isin(ids, undrawn).all() or chosen.count() < len(drawn):
        return False
    for band in np.unique(bands).tolist():
        rows = np.flatnonzero(bands == band)
        in_band = Decision.objects.filter(among("pk", ids[rows].tolist()))
        in_band.update(band=band, draw_probability=probabilities[rows[0]])
    for policy, candidates in sample.drawn_by_policy().items():
        raise_spot_checks(candidates, reasons, policy)
    record_event(
        "spot_checks.drawn",
        "spot_checks",
        actor=SYSTEM,
        first_payment=first,
        last_payment=last,
        pool=len(ids),
        drawn=len(drawn),
    )
    return True


def _drawable(first_id: int, last_id: int) -> QuerySet[Decision]:
    return checkable().filter(pk__gte=first_id, pk__lte=last_id, draw_probability=None)
