"""Rates and totals with their 95% intervals."""

from dataclasses import dataclass
from math import sqrt

from scipy.special import gammaincinv

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A rate, its 95% interval, and the number of labelled rows that it rests on.

    Where the evidence cannot support a value, `missing` says why. The interval may still stand.
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    count: int = 0
    missing: str | None = None
    # True if the value rests only on mature days, and there are others.
    is_partial: bool = False


def wilson_interval(hits: float, trials: float) -> tuple[float, float]:
    """The Wilson score interval, which stays honest at 0 and at 1.

    >>> [round(end, 3) for end in wilson_interval(10, 10)]
    [0.722, 1.0]
    """
    if not trials:
        return 0.0, 1.0
    centre = hits + Z_95**2 / 2
    reach = Z_95 * sqrt(hits * (trials - hits) / trials + Z_95**2 / 4)
    low, high = ((centre + sign * reach) / (trials + Z_95**2) for sign in (-1, 1))
    return (0.0 if hits == 0 else low), (1.0 if hits == trials else high)


def proportion(hits: int, trials: int) -> Estimate:
    return Estimate(hits / trials, *wilson_interval(hits, trials), trials) if trials else Estimate()


def gamma_interval(total: float, squares: float, heaviest: float) -> tuple[float, float]:
    """Fay and Feuer's interval for a weighted count of rare events.

    `total` and `squares` sum the events' weights and squared weights. `heaviest` is the most that
    one more event could have weighed, so seeing none does not pass for certainty.

    >>> [round(end) for end in gamma_interval(0, 0, heaviest=100)]
    [0, 369]
    """

    def quantile(mean: float, variance: float, share: float) -> float:
        return float(gammaincinv(mean**2 / variance, share)) * variance / mean if mean else 0.0

    return quantile(total, squares, 0.025), quantile(total + heaviest, squares + heaviest**2, 0.975)
