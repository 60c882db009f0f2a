"""Counting groups of rows by how they are known, and the frauds that each group may hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN, Floats, Ints, Mask
from scoring.evaluation.intervals import gamma_interval
from scoring.evaluation.knowledge import (
    CLEARED,
    REPORTED,
    ROUTES,
    STATES,
    UNANSWERED,
    Knowledge,
    Route,
)

# With fewer of a band's spot checks answered, the answered ones may be a biased sample of it.
MIN_ANSWERED_SHARE = 0.5
_KINDS = ROUTES * STATES
_COMPARED = 12


@dataclass(frozen=True)
class FraudCount:
    """How many of a group's rows are fraud: `known` for sure, and from `low` to `high`."""

    rows: int
    labelled: int
    known: int
    low: float
    high: float
    # The known frauds, and those that spot checks stand for.
    estimate: float
    # The rows with no label that no spot check stands for either.
    unsupported: int
    answered_checks: int


@dataclass(frozen=True)
class Tally:
    """A group of rows. `counts` is by route and state, and the other arrays by route."""

    counts: Ints
    # Over the spot checks that found fraud: their weights, and their squared weights.
    weights: Floats
    squares: Floats
    # The most that any row with no label would have weighed, had it been drawn.
    heaviest: Floats
    # The frauds that may be among the rows that silence calls legitimate.
    hidden: float

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.counts + other.counts,
            self.weights + other.weights,
            self.squares + other.squares,
            np.maximum(self.heaviest, other.heaviest),
            self.hidden + other.hidden,
        )

    @cached_property
    def _by_state(self) -> list[int]:
        by_state: list[int] = self.counts.sum(axis=0).tolist()
        return by_state

    @property
    def rows(self) -> int:
        return sum(self._by_state)

    @property
    def fraud(self) -> int:
        return self._by_state[FRAUD + 1] + self._by_state[REPORTED]

    @property
    def legitimate(self) -> int:
        return self._by_state[LEGITIMATE + 1] + self._by_state[CLEARED]

    @property
    def unknown(self) -> int:
        return self._by_state[UNKNOWN + 1] + self._by_state[UNANSWERED]

    @property
    def unreviewed_alerts(self) -> int:
        return int(self.counts[[Route.HELD, Route.FLAGGED], UNKNOWN + 1].sum())

    @cached_property
    def mature_frauds(self) -> FraudCount:
        """Within the mature periods."""
        unknown, legitimate, known, *_ = self.counts[: Route.FLAGGED].sum(axis=0).tolist()
        labelled = legitimate + known
        high = known + unknown + min(self.hidden, legitimate)
        return FraudCount(labelled + unknown, labelled, known, known, high, known, unknown, 0)

    @cached_property
    def frauds(self) -> FraudCount:
        total = squares = heaviest = 0.0
        found = sampled = answered_checks = 0
        for route in range(Route.SAMPLED, ROUTES):
            undrawn, legitimate, fraud, unanswered, _, reported = self.counts[route].tolist()
            answered, unknown = legitimate + fraud, undrawn + unanswered
            answered_checks += answered
            if not unknown or answered < MIN_ANSWERED_SHARE * (answered + unanswered):
                continue
            # The answered checks also stand for those of their band that still wait.
            scale = (answered + unanswered) / answered if answered else 1.0
            total += scale * float(self.weights[route])
            squares += scale**2 * float(self.squares[route])
            heaviest = max(heaviest, min(scale * float(self.heaviest[route]), unknown))
            # Chargebacks are only a floor, since a check that finds a fraud may prevent its own.
            found, sampled = found + fraud + reported, sampled + unknown

        low, high, estimate = (
            self.fraud + min(max(each - found, 0), sampled)
            for each in (*gamma_interval(total, squares, heaviest), total)
        )
        unsupported = self.unknown - sampled
        return FraudCount(
            rows=self.rows,
            labelled=self.fraud + self.legitimate,
            known=self.fraud,
            low=low,
            high=high + unsupported + min(self.hidden, self.legitimate),
            estimate=estimate,
            unsupported=unsupported,
            answered_checks=answered_checks,
        )


def tally(known: Knowledge, groups: Ints | Mask, count: int) -> list[Tally]:
    """A tally for each of `count` groups, given each row's group (n,) from 0."""
    keys = groups.astype(np.int64)
    keys *= _KINDS
    keys += known.kinds
    shape = count, ROUTES, STATES
    counts = np.bincount(keys, minlength=count * _KINDS).reshape(shape)
    found = np.flatnonzero(known.labels == FRAUD)
    weights, squares = (
        np.bincount(keys[found], known.weights[found] ** power, count * _KINDS).reshape(shape)
        for power in (1, 2)
    )
    heaviest = np.zeros(count * _KINDS)
    if counts[:, Route.SAMPLED :].any():
        np.maximum.at(heaviest, keys, known.weights)
    unlabelled = heaviest.reshape(shape)[:, :, [UNKNOWN + 1, UNANSWERED]].max(axis=2)
    hidden = np.zeros(count) if known.hidden is None else np.bincount(groups, known.hidden, count)
    return [
        Tally(*parts)
        for parts in zip(
            counts,
            weights[:, :, FRAUD + 1],
            squares[:, :, FRAUD + 1],
            unlabelled,
            hidden.tolist(),
            strict=True,
        )
    ]


def places_among(edges: Floats, values: Floats) -> Ints:
    """How many of the ascending edges each value (n,) reaches.

    >>> places_among(np.array([0.1, 0.5]), np.array([0.0, 0.5, 0.2])).tolist()
    [0, 2, 1]
    """
    places = np.zeros(len(values), np.uint8)
    # Edges crowd at the top, so after the lowest few only a small part need be searched.
    for edge in edges[:_COMPARED]:
        places += (values >= edge).view(np.uint8)
    whole, high = places.astype(np.int64), np.flatnonzero(places == _COMPARED)
    whole[high] = np.searchsorted(edges, values[high], side="right")
    return whole
