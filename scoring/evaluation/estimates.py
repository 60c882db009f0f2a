"""Precision, recall and F1 when only some rows have a label, and not by chance."""

from dataclasses import dataclass, replace
from itertools import accumulate

from scoring.evaluation.intervals import Estimate, wilson_interval
from scoring.evaluation.metrics import Confusion
from scoring.evaluation.tallies import FraudCount, Tally

# Analysts take the top first, so a rate among the reviewed holds only if few were left.
MOST_UNSUPPORTED = 0.1
# How far the rows with no label may be able to move a rate before it is no longer given.
WIDEST_DOUBT = 0.3
# With fewer labels, the mature days speak for the other days only if they are half of the whole.
FEWEST_FOR_THE_REST = 20

NO_ROWS = "No payment is in this group."
NO_FRAUD = "No fraud is known among these payments."
NEEDS_VERDICTS = (
    "Too many of these alerts have no verdict. Analysts take the riskiest first, so the reviewed "
    "ones would overstate it. Review the rest, or wait for their outcomes."
)
NEEDS_SPOT_CHECKS = (
    "Too few of these have a verdict or an outcome. It needs more spot checks, or mature payments."
)
NEEDS_OUTCOMES = (
    "It needs scored payments that are old enough for their chargebacks to have come. Verdicts "
    "cannot show what was missed, and spot checks alone narrow it down only slowly."
)


@dataclass(frozen=True)
class Figures:
    counts: Confusion
    precision: Estimate
    recall: Estimate
    f1: Estimate
    # Over every day, mature or not: often no more than an interval.
    recall_of_all: Estimate


def figures(flagged: Tally, passed: Tally) -> Figures:
    counts = Confusion(
        *(flagged.fraud, flagged.legitimate, passed.fraud, passed.legitimate),
        *(flagged.unknown, passed.unknown),
    )
    every, mature = ((flagged.frauds, passed.frauds), (flagged.mature_frauds, passed.mature_frauds))
    is_partial = sum(each.rows for each in mature) < flagged.rows + passed.rows
    sees_all = not passed.frauds.unsupported
    recall, f1 = (
        _better(measure(*mature), measure(*every), is_partial, sees_all)
        for measure in (_recall, _f1)
    )
    if not _speaks_for(sum(each.known for each in mature), sum(each.known for each in every)):
        recall, f1 = (_withheld(each) if each.is_partial else each for each in (recall, f1))
    return Figures(counts, fraud_share(flagged), recall, f1, _recall(*every))


def figures_from_each(ascending: list[Tally]) -> list[Figures]:
    """Given the groups that thresholds cut, the figures at each threshold, lowest first."""
    below = list(accumulate(ascending))[:-1]
    above = list(accumulate(reversed(ascending)))[-2::-1]
    return [figures(*sides) for sides in zip(above, below, strict=True)]


def fraud_share(group: Tally) -> Estimate:
    """The share of a group that is fraud. Its interval allows for the unknown rows."""
    frauds = group.frauds
    if not frauds.rows:
        return Estimate(missing=NO_ROWS)
    is_backlog = group.unreviewed_alerts > MOST_UNSUPPORTED * frauds.rows
    missing = NEEDS_VERDICTS if is_backlog else NEEDS_SPOT_CHECKS
    if not frauds.labelled:
        return Estimate(missing=missing)

    low, high = _interval(frauds.low, frauds.rows, frauds.high, frauds.rows)
    if (share := _share(frauds)) is not None:
        return Estimate(share, min(low, share), max(high, share), frauds.labelled)
    mature = group.mature_frauds
    if (share := _share(mature)) is None or not _speaks_for(mature.labelled, frauds.rows):
        return Estimate(None, low, high, frauds.labelled, missing)

    # The mature days speak for the payments that nobody was sent, though not for the backlog.
    _, mature_high = wilson_interval(mature.high, mature.rows)
    _, certain_high = wilson_interval(frauds.low, frauds.rows)
    high = min(high, max(mature_high + group.unreviewed_alerts / frauds.rows, certain_high))
    # They may not hide that the other days' labels are worse, nor go against what is certain.
    allowed = min(share, frauds.known / frauds.labelled, frauds.high / frauds.rows)
    allowed = max(allowed, frauds.low / frauds.rows)
    return Estimate(allowed, low, high, mature.labelled, is_partial=True)


def _speaks_for(mature: int, whole: int) -> bool:
    return mature >= FEWEST_FOR_THE_REST or 2 * mature >= whole


def _withheld(partial: Estimate) -> Estimate:
    return replace(partial, value=None, missing=NEEDS_OUTCOMES, is_partial=False)


def _share(frauds: FraudCount) -> float | None:
    is_supported = (
        frauds.labelled
        and frauds.unsupported <= MOST_UNSUPPORTED * frauds.rows
        and frauds.high - frauds.low <= WIDEST_DOUBT * frauds.rows
    )
    return frauds.estimate / (frauds.rows - frauds.unsupported) if is_supported else None


def _recall(caught: FraudCount, missed: FraudCount) -> Estimate:
    if not _can_see(missed):
        return Estimate(missing=NEEDS_OUTCOMES)
    if not caught.known + missed.known:
        return Estimate(missing=NO_FRAUD if caught.labelled + missed.labelled else NEEDS_OUTCOMES)
    return _ratio(caught, missed, beside=(caught.low, caught.estimate, caught.high))


def _f1(caught: FraudCount, missed: FraudCount) -> Estimate:
    if not _can_see(missed) or not caught.labelled + missed.known:
        return Estimate(missing=NEEDS_OUTCOMES)
    # F1 is 2J / (1 + J) of the proportion J = tp / (tp + fp + fn), so J's interval carries over.
    overlap = _ratio(caught, missed, beside=(caught.rows,) * 3)
    low, high = (2 * end / (1 + end) for end in (overlap.low or 0.0, overlap.high or 0.0))
    exact = 2 * caught.estimate / (caught.rows + caught.estimate + _all_missed(missed))
    value = None if overlap.value is None else exact
    return replace(overlap, value=value, low=low, high=high, count=caught.labelled + missed.known)


def _can_see(missed: FraudCount) -> bool:
    """Whether anything speaks for the unflagged rows that have no label."""
    return bool(missed.answered_checks or missed.rows - missed.labelled <= missed.labelled)


def _all_missed(missed: FraudCount) -> float:
    """What nothing speaks for counts against the threshold, so that doubt never flatters."""
    return missed.estimate + missed.unsupported


def _ratio(caught: FraudCount, missed: FraudCount, beside: tuple[float, float, float]) -> Estimate:
    """Caught frauds, over missed ones plus `beside`, which is given low, as estimated and high."""
    fewest, likely, most = beside
    worst, best = fewest + missed.high, most + missed.low
    low, high = _interval(caught.low, worst, caught.high, best)
    count = caught.known + missed.known
    doubt = (caught.high / best if best else 0.0) - (caught.low / worst if worst else 0.0)
    if doubt > WIDEST_DOUBT:
        is_backlog = caught.unsupported > missed.high - missed.low
        return Estimate(None, low, high, count, NEEDS_VERDICTS if is_backlog else NEEDS_OUTCOMES)
    return Estimate(caught.estimate / (likely + _all_missed(missed)), low, high, count)


def _interval(fewest: float, of_most: float, most: float, of_fewest: float) -> tuple[float, float]:
    return wilson_interval(fewest, of_most)[0], wilson_interval(most, of_fewest)[1]


def _better(mature: Estimate, every: Estimate, is_partial: bool, sees_all: bool) -> Estimate:
    """The mature days' rate, unless all the days together tell more, or show that it flatters."""
    if mature.value is None or mature.low is None or mature.high is None:
        return mature if every.low is None and mature.low is not None else every
    if every.low is not None and every.high is not None:
        is_narrower = every.high - every.low < mature.high - mature.low
        if mature.value > every.high or (sees_all and is_narrower and every.value is not None):
            return every
    return replace(mature, is_partial=is_partial)
