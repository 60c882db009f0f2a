"""Whether chargebacks that match no payment are for payments that were never stored."""

import numpy as np

from scoring.arrays import Floats, Ints

# Payments before and after the stored ones may have brought up to this many times their fraud.
MOST_FRAUD_OUTSIDE = 2
_ROUNDS = 50


def probability_stored(unmatched: Ints, matched: Ints, delays: Ints, last: int) -> Floats:
    """For each unmatched chargeback (n,), the probability that it is for a stored payment.

    Chargebacks are given as their days, counted so that payments are stored from 0 to `last`.
    Those for older payments die away as the `delays` run out, those for newer ones build up, and
    wrong ids keep pace with the matched. The daily rate of each kind is fitted by EM.

    >>> days = np.array([-9, 0, 4, 30, 70])
    >>> probability_stored(days, np.arange(5, 65), np.array([5]), last=59).tolist()
    [0.0, 0.0, 0.0, 1.0, 0.0]
    """
    delays, listed = np.sort(delays), np.concatenate([unmatched, matched])
    first, final = np.clip([listed.min(), listed.max()], 0, last + delays[-1])
    days = np.arange(first, final + 1)
    older = 1 - np.searchsorted(delays, days, side="right") / len(delays)
    newer = np.searchsorted(delays, days - last) / len(delays)
    # What each kind would bring on each day, at one fraud a day.
    shapes = np.array([(1 - older - newer).clip(0), older, newer])
    totals = shapes.sum(axis=1).clip(1e-9)

    could_be = (unmatched >= first) & (unmatched <= final)
    counts = np.bincount(unmatched[could_be] - first, minlength=len(days))
    most = np.array([np.inf, 1, 1]) * MOST_FRAUD_OUTSIDE * len(matched) / totals[0]
    rates = np.ones(3)
    for _ in range(_ROUNDS):
        expected = shapes * rates[:, None]
        shares = expected / expected.sum(axis=0).clip(1e-300)
        rates = np.minimum(shares @ counts / totals, most)
    return np.where(could_be, shares[0].take(unmatched - first, mode="clip"), 0.0)
