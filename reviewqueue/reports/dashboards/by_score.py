"""Figures along the scores: at other thresholds, in bands, and at the top of each day."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.payments import Payments
from reviewqueue.reports.dashboards.selection import Selection
from scoring.arrays import Floats, Ints
from scoring.decisions.cutoffs import ByScore
from scoring.evaluation.estimates import Figures, Part, figures_from_each, parts
from scoring.evaluation.metrics import Ranked, spread_thresholds
from scoring.evaluation.posterior import Posterior
from scoring.evaluation.ranks import daily_top

CURVE_POINTS, MOST_FOR_A_CURVE = 40, 30_000
PROBABILITY_BANDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9)
RANK_BANDS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)


class Band(NamedTuple):
    """Scores from `low` up to, but not including, `high`. None is no limit."""

    low: float | None
    high: float | None
    mean_score: float
    # How many are unknown, legitimate and fraud.
    by_label: list[int]
    part: Part


def for_a_curve(selection: Selection) -> Selection:
    """The same payments one by one, or a sample, since cells are exact at few thresholds."""
    if selection.most:
        return selection
    scope, backtest = selection.scope, selection.backtest
    return Selection(scope, backtest, knowledge=selection.knowledge, most=MOST_FOR_A_CURVE)


def comparable(selection: Selection) -> Ints:
    """As groups: 0 for those in scope whose scores mean what the version's do."""
    assert selection.backtest
    version = selection.backtest.version
    is_alike = selection.payments.scales == (0 if version.is_calibrated else version.pk)
    return np.where(is_alike, selection.whole, -1)


def along_the_scores(selection: Selection) -> dict[float, Figures]:
    """The figures at thresholds across the scores, lowest first."""
    assert selection.backtest
    rows, scores, cutoff = (
        comparable(selection) == 0,
        selection.payments.scores,
        selection.backtest.cutoff,
    )
    if not rows.any():
        return {}
    thresholds = spread_thresholds(np.sort(scores[rows]), CURVE_POINTS)
    if isinstance(cutoff.measure, ByScore):
        thresholds = np.union1d(thresholds, [cutoff.threshold])
    places = np.where(rows, thresholds.searchsorted(scores, side="right"), -1)
    found = parts(selection.posterior, places, len(thresholds) + 1)
    return dict(zip(thresholds.tolist(), figures_from_each(found), strict=True))


def score_bands(selection: Selection) -> list[Band]:
    """Those that hold any payment, lowest first."""
    assert selection.backtest
    rows, payments = comparable(selection) == 0, selection.payments
    edges: Floats = np.array(PROBABILITY_BANDS)
    if not selection.backtest.version.is_calibrated and rows.any():
        ranked = Ranked(payments.scores[rows], payments.counts[rows])
        below = ranked.total - ranked.from_here_up[1:]
        edges = np.unique(
            ranked.values[below.searchsorted(np.array(RANK_BANDS) * (ranked.total - 1), "right")]
        )
    places, count = np.where(rows, edges.searchsorted(payments.scores, "right"), -1), len(edges) + 1
    sums = np.bincount(places[rows], (payments.counts * payments.scores)[rows], count).tolist()
    ends = [None, *edges.tolist(), None]
    found = zip(
        _by_label(payments, selection.knowledge, places, count).tolist(),
        parts(selection.posterior, places, count),
        strict=True,
    )
    return [
        Band(ends[place], ends[place + 1], sums[place] / part.payments, counts, part)
        for place, (counts, part) in enumerate(found)
        if part.payments
    ]


def top_of_each_day(selection: Selection, most: int) -> tuple[Payments, Ints]:
    """Each day's `most` highest scores, and their ranks from 0."""
    found, scope = [], selection.scope
    if scope.category:
        found.append(selection.payments.take(comparable(selection) == 0))
    else:
        cells = (
            Selection(scope, selection.backtest, knowledge=selection.knowledge)
            if selection.most
            else selection
        )
        for rollups, theirs in cells.sources.items():
            theirs = theirs.take(cells.holds(theirs))
            theirs = theirs.take(np.lexsort((-theirs.scores, theirs.days)))
            above = theirs.counts.cumsum() - theirs.counts
            is_needed = above - above[theirs.days.searchsorted(theirs.days)] < most
            payments = rollups.behind(theirs.take(is_needed))
            found.append(payments.take(cells.belongs(payments) & cells.holds(payments)))
    payments = Payments.joined(found)
    payments = payments.take(np.argsort(payments.ids))
    rows, ranks = daily_top(payments.days, payments.scores, most)
    return payments.take(rows), ranks


def at_top(selection: Selection, sizes: list[int]) -> dict[int, tuple[list[int], Part]]:
    """For each of these ascending numbers, that many of each day's highest scores.

    With how many of them are unknown, legitimate and fraud.
    """
    top, ranks = top_of_each_day(selection, sizes[-1])
    knowledge, groups = selection.knowledge, np.searchsorted(sizes, ranks, side="right")
    found = parts(Posterior(knowledge.observations(top)), groups, len(sizes))
    by_label = _by_label(top, knowledge, groups, len(sizes)).cumsum(axis=0).tolist()
    return dict(zip(sizes, zip(by_label, accumulate(found), strict=True), strict=True))


def _by_label(payments: Payments, knowledge: Knowledge, groups: Ints, count: int) -> Ints:
    sums = np.bincount(3 * groups + knowledge.labels(payments) + 4, payments.counts, 3 * count + 3)
    return sums[3:].round().astype(np.int64).reshape(-1, 3)
