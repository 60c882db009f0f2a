"""Spot checks: alerts drawn at random from what was not flagged, within a budget."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.db.models import QuerySet

from reviewqueue.alerts.desk import current_desk
from reviewqueue.alerts.models import Screening, SpotBudget
from reviewqueue.alerts.raising import Suspect, raise_alerts
from reviewqueue.database import listed, only_row, read_frame
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.policy.models import Policy
from reviewqueue.transactions.models import PaymentStatus
from scoring.spot_checks import draw_by_band
from scoring.wording import Reason

# Bounds the commit that records every chance. Older payments then have none, and stay unknown.
LARGEST_POOL = 50_000


class Allowance(NamedTuple):
    """So many spot checks, from the payments with ids in this range."""

    first_id: int
    last_id: int
    checks: int


@dataclass(frozen=True)
class Drawing:
    """The pool's `id`, `score`, `amount`, `policy`, `band` and `chance`, and which are `drawn`."""

    allowance: Allowance
    pool: pd.DataFrame

    def drawn_by_policy(self) -> dict[Policy, list[Suspect]]:
        policies = Policy.objects.select_related("version")
        return {
            policies.get(pk=policy): [
                Suspect(*row) for row in rows[["id", "score", "amount"]].itertuples(index=False)
            ]
            for policy, rows in self.pool[self.pool["drawn"]].groupby("policy")
        }


def earn_spot_checks(screened: Collection[int], flagged: int) -> Allowance | None:
    """Add to the budget and the pool, and spend whole checks. Call in `pipeline_transaction`."""
    budget, share = only_row(SpotBudget) or SpotBudget(pk=1), current_desk().spot_check_share
    if not share:
        SpotBudget.objects.all().delete()
        return None
    ends = [min(screened), max(screened), *filter(None, (budget.first_id, budget.last_id))]
    # Or twenty alerts at 5% could come to just under one.
    checks, budget.credit = divmod(round(budget.credit + share * flagged, 9), 1)
    budget.first_id, budget.last_id = (None, None) if checks else (min(ends), max(ends))
    budget.save()
    return Allowance(min(ends), max(ends), int(checks)) if checks else None


def draw_spot_checks(allowance: Allowance) -> Drawing:
    """Nothing is stored."""
    pool = read_frame(
        _pool(allowance).order_by("-pk")[:LARGEST_POOL],
        id="pk",
        score="score",
        amount="transaction__reporting_amount",
        policy="policy",
    )
    draw = draw_by_band(pool["score"].to_numpy(float), allowance.checks, np.random.default_rng())
    drawn = pool.index.isin(draw.drawn)
    return Drawing(allowance, pool.assign(band=draw.bands, chance=draw.chances, drawn=drawn))


def store_drawing(drawing: Drawing, reasons: Mapping[int, list[Reason]]) -> bool:
    """False if the pool has shrunk since it was drawn from. Call in `pipeline_transaction`."""
    pool = drawing.pool
    if pool.empty:
        return True
    span = drawing.allowance._replace(first_id=int(pool["id"].min()))
    if not set(_pool(span).values_list("pk", flat=True)).issuperset(pool["id"]):
        return False
    for (band, chance), ids in pool.groupby(["band", "chance"])["id"]:
        Screening.objects.filter(pk__in=listed(ids.tolist())).update(band=band, chance=chance)
    for policy, suspects in drawing.drawn_by_policy().items():
        raise_alerts(suspects, reasons, policy, as_spot_checks=True)
    record_event(
        "spot_checks.drawn",
        "spot_checks",
        actor=SYSTEM,
        first_payment=span.first_id,
        last_payment=span.last_id,
        pool=len(pool),
        drawn=int(pool["drawn"].sum()),
    )
    return True


def _pool(allowance: Allowance) -> QuerySet[Screening]:
    return Screening.objects.filter(
        pk__gte=allowance.first_id,
        pk__lte=allowance.last_id,
        flagged=False,
        chance=None,
        ruling="",
        transaction__status=PaymentStatus.AUTHORISED,
        transaction__amount__gte=0,
        transaction__erased_at=None,
    )
