"""What it is worth to treat some payments otherwise."""

from dataclasses import dataclass, replace

import numpy as np

from scoring.arrays import Floats, Ints, Mask, count_of
from scoring.decisions.actions import APPROVE, DECLINE, REVIEW, Pricing
from scoring.evaluation.estimates import parts
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.posterior import DRAWS, Posterior, Total

# The actions before and after, and whether it was released.
_KINDS = 3, 3, 2


@dataclass(frozen=True)
class Change:
    """Of the payments whose action changes. The estimates have no value until labels can tell."""

    payments: int
    known_frauds: int
    # Those that were approved and no longer are, or the other way round, and what they lose.
    frauds: Estimate
    fraud_loss: Estimate
    good: Estimate
    net_saving: Estimate


def price_change(
    posterior: Posterior,
    amounts: Floats,
    before: Ints,
    after: Ints,
    pricing: Pricing,
    *,
    with_luck: bool,
    released: Mask | None = None,
) -> Change:
    """Given each row's action (n,) before and after. `with_luck` is for another such period.

    If `after` is what really happened, `released` (n,) has those that went through all the same.
    """
    counts, is_changed = posterior.seen.counts, before != after
    if not is_changed.any():
        return Change(0, 0, *[Estimate(0, 0, 0)] * 4)
    (part,) = parts(posterior, is_changed.astype(np.int64) - 1, 1)
    if (share := part.fraud_share).value is None:
        unknown = Estimate(missing=share.missing)
        return Change(round(part.payments), round(part.known), *[unknown] * 4)
    random, losses = np.random.default_rng(3), pricing.costs.loss(amounts)
    frauds = fraud_loss = good = net = Total(0, np.zeros(DRAWS))
    real = pricing if released is None else replace(pricing, fraud_passed=0)
    kinds = np.ravel_multi_index((before, after, False if released is None else released), _KINDS)
    for kind in np.unique(kinds[is_changed]):
        rows, (old, new, is_released) = kinds == kind, map(int, np.unravel_index(kind, _KINDS))
        payments, groups = count_of(counts, rows), rows.astype(np.int64) - 1
        found, lost, stolen = (posterior.frauds(groups, 1, x)[0] for x in (None, losses, amounts))
        honest, sales = (
            (fraud * -1 + whole).at_least(0)
            for fraud, whole in ((found, payments), (stolen, count_of(counts * amounts, rows)))
        )
        if with_luck:
            usual_loss, usual_amount = (
                count_of(counts * x, rows) / payments for x in (losses, amounts)
            )
            lost, sales = (
                _lucky(lost, found, usual_loss, random),
                _lucky(sales, honest, usual_amount, random),
            )
            found, honest = (_lucky(x, x, 1, random, spread=1) for x in (found, honest))
        sums = payments, honest, sales, lost
        net = net + pricing.of_sums(*sums)[old] - real.of_sums(*sums)[new]
        if (old, new) != (DECLINE, REVIEW):
            good = good + honest
        if is_released and new != APPROVE:
            net = net - lost
        elif APPROVE in (old, new):
            frauds, fraud_loss = frauds + found, fraud_loss + lost
    estimates = (each.estimate() for each in (frauds, fraud_loss, good, net))
    return Change(round(part.payments), round(part.known), *estimates)


def _lucky(
    total: Total, events: Total, usual: float, random: np.random.Generator, spread: int = 2
) -> Total:
    """A sum over random events. Amounts differ by about their mean, which doubles the variance."""
    each = total.value / events.value if events.value >= 1 else usual
    # Half an event more, so that seeing none does not pass for certainty.
    luck = random.gamma(events.value / spread + 0.5, each * spread, DRAWS) - events.value * each
    return Total(total.value, np.maximum(total.draws + luck, 0))
