"""What has been seen of some payments, and how likely that is if they are fraud or good."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.special import logit

from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN, Codes, Floats, Ints, Mask

# A new fraud can have any score, so no payment is taken to be safer than this beforehand.
LOWEST_RISK, HIGHEST_RISK = 2e-4, 0.995
# What was missed is estimated once this share of the fraud on approved payments should have been
# reported, over four weeks of them.
LEAST_REPORTED, JUDGED_DAYS = 0.01, 28
FEWEST_ALERTS_SEEN = 1
_LOG_ODDS_STEP = 0.5
# Older weeks are taken in ever longer runs.
_SINGLE_WEEKS = 16


class Route(IntEnum):
    """How payments come by their labels. Each route has its own fraud rates."""

    PASSED = 0
    FLAGGED = 1
    HISTORY = 2
    # Chosen for what the score does not show: a pattern that analysts check, or a complaint.
    PATTERN = 3
    # By a rule, whose author knew something that the score may not.
    BLOCKED = 4


@dataclass(frozen=True)
class Observations:
    """Rows (n,), each of which stands for `counts` payments of which the same has been seen."""

    counts: Floats
    days: Ints
    routes: Codes
    scores: Floats
    # 0 for probabilities. Ranks that share any other number can be compared with each other.
    scales: Ints
    # Each is `FRAUD`, `LEGITIMATE` or `UNKNOWN`. An outcome is certain, and a verdict is not.
    outcomes: Codes
    verdicts: Codes
    second_opinions: Codes
    # The share of such payments' frauds that would have been reported by now.
    reported: Floats
    # How far its log-odds may be off, as a standard deviation.
    reporting_doubt: Floats
    # Flagged, and not reached in the queue's own order.
    is_backlog: Mask
    # The pattern, or a category that is to have its own rates. 0 is none.
    segments: Ints
    # The days since the model that passed a pattern's payment was trained.
    model_ages: Floats

    def take(self, rows: Ints | Mask) -> "Observations":
        return Observations(*(getattr(self, each.name)[rows] for each in fields(self)))

    @property
    def is_silent(self) -> Mask:
        silent: Mask = self.outcomes == UNKNOWN
        return silent

    @property
    def has_verdict(self) -> Mask:
        reviewed: Mask = self.verdicts != UNKNOWN
        return reviewed

    @property
    def is_alert(self) -> Mask:
        alert: Mask = (self.routes != Route.PASSED) & (self.routes != Route.HISTORY)
        return alert

    @property
    def looks_like_fraud(self) -> Mask:
        """By its outcome, or else by its verdict."""
        found: Mask = np.where(self.is_silent, self.verdicts, self.outcomes) == FRAUD
        return found

    @property
    def exposure(self) -> Floats:
        """How many of its payments would have shown a fraud, had they been one."""
        is_seen = self.has_verdict | (self.outcomes == LEGITIMATE)
        return self.counts * np.where(is_seen, 1, self.reported)

    @cached_property
    def are_spoken_for(self) -> Mask:
        """Those on whose route enough had been seen, in the weeks up to their own."""
        found, exposure = np.zeros(len(self.counts), bool), self.exposure
        found[self.is_alert] = exposure[self.is_alert].sum() >= FEWEST_ALERTS_SEEN
        # Spot checks are too few to count here.
        exposure[self.has_verdict] = 0
        for route in (Route.PASSED, Route.HISTORY):
            rows = np.flatnonzero(self.routes == route)
            days, places = np.unique(self.days[rows], return_inverse=True)
            shown, payments = (
                np.append(0, np.bincount(places, each[rows]).cumsum())
                for each in (exposure, self.counts)
            )
            first = days.searchsorted(days - JUDGED_DAYS, side="right")
            is_shown = shown[1:] - shown[first] >= LEAST_REPORTED * (payments[1:] - payments[first])
            found[rows] = is_shown[places]
        return found

    @property
    def hints_at_mistakes(self) -> bool:
        later = np.where(self.is_silent, self.second_opinions, self.outcomes)
        is_contradicted = self.has_verdict & (later != UNKNOWN) & (later != self.verdicts)
        is_surprise = self.is_silent & (self.verdicts == FRAUD) & (self.routes == Route.PASSED)
        return bool((is_contradicted | is_surprise).any())

    def merged(self) -> tuple["Observations", Ints]:
        """Fewer rows, and which of them each of these went to.

        Their `days` count weeks back from the last, and their `scores` are log-odds.
        """
        log_odds, weeks = self._log_odds(), _weeks_back(self.days)
        # A new kind of fraud has no score to go by.
        log_odds[self.routes == Route.PATTERN] = 0
        np.maximum(log_odds, 0, out=log_odds, where=self.routes == Route.BLOCKED)
        keys = self.segments * 2 + (self.scales > 0)
        for part, size in (
            (weeks, int(weeks.max(initial=0)) + 1),
            (self.routes, len(Route)),
            (np.rint(log_odds / _LOG_ODDS_STEP).astype(np.int64) + 32, 64),
            (9 * self.outcomes + 3 * self.verdicts + self.second_opinions + 13, 27),
            (np.digitize(self.reported, (1e-9, 1)), 3),
            (self.is_backlog, 2),
        ):
            keys = keys * size + part
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        counts = np.bincount(places, self.counts).astype(np.float64)

        def mean(values: Floats) -> Floats:
            return np.bincount(places, values * self.counts) / counts

        return replace(
            self.take(firsts),
            counts=counts,
            days=weeks[firsts],
            scores=mean(log_odds),
            reported=mean(self.reported),
            reporting_doubt=mean(self.reporting_doubt),
            model_ages=mean(self.model_ages),
        ), places

    def _log_odds(self) -> Floats:
        risks = np.nan_to_num(self.scores)
        for scale in np.unique(self.scales[self.scales > 0]):
            rows = self.scales == scale
            _, places = np.unique(risks[rows], return_inverse=True)
            counts = np.bincount(places, self.counts[rows])
            above = (counts[::-1].cumsum()[::-1] - counts / 2) / counts.sum()
            # Only the shape matters: half as many payments above, twice the odds.
            risks[rows] = (1 / (1 + 500 * above))[places]
        log_odds: Floats = logit(np.clip(risks + LOWEST_RISK, LOWEST_RISK, HIGHEST_RISK))
        return log_odds


def _weeks_back(days: Ints) -> Ints:
    weeks = (days.max(initial=0) - days) // 7
    step = 2 ** np.log2(np.maximum(weeks * 4 / _SINGLE_WEEKS, 1)).astype(np.int64)
    rounded: Ints = np.where(weeks < _SINGLE_WEEKS, weeks, weeks // step * step)
    return rounded


def verdict_likelihoods(mistakes: Floats) -> tuple[Floats, Floats]:
    """The log-probability of each pair of verdicts (k, 9), on a fraud and on a good payment.

    Each row of `mistakes` (k, 3) has the share of good payments called fraud, the share of frauds
    called legitimate, and the share of second opinions that only repeat the first.
    """
    false_positives, false_negatives, repeats = mistakes.T
    repeats = repeats[:, None, None]

    def given(says_fraud: Floats) -> Floats:
        # In the order unknown, legitimate and fraud.
        said = np.stack([np.ones(len(says_fraud)), 1 - says_fraud, says_fraud], axis=1)
        second = (1 - repeats) * said[:, None, :] + repeats * np.eye(3)
        second[:, :, 0] = 1
        logs: Floats = np.log(np.maximum(said[:, :, None] * second, 1e-12)).reshape(-1, 9)
        return logs

    return given(1 - false_negatives), given(false_positives)


def verdict_pairs(seen: Observations) -> Ints:
    """Each row's column in `verdict_likelihoods`."""
    return (3 * seen.verdicts + seen.second_opinions + 4).astype(np.int64)
