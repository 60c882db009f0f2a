"""What is known of each row, and how it came to be known."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from scoring.arrays import LEGITIMATE, UNKNOWN, Codes, Floats, Ints, Mask
from scoring.evaluation.spot_checks import BANDS

# Far more than any team reviews, so that past alerts cannot pass for a sample.
MIN_SAMPLED_SHARE = 0.25


class Source(IntEnum):
    NONE = 0
    VERDICT = 1
    IMPORT = 2
    CUSTOMER = 3
    CHARGEBACK = 4


class Route(IntEnum):
    """How a row could come by its label. Spot checks' bands follow on from `SAMPLED`."""

    MATURE = 0
    # Kept on hold in a period whose outcomes are otherwise complete.
    HELD = 1
    FLAGGED = 2
    UNSEEN = 3
    SAMPLED = 4


ROUTES = Route.SAMPLED + BANDS
# A row's state is its label plus one. In a band that is so only of the undrawn unknown rows and the
# answered spot checks: others are checks that wait, or rows known by an outcome and no check.
UNANSWERED, CLEARED, REPORTED, STATES = 3, 4, 5, 6


@dataclass(frozen=True)
class Record:
    """What is on record, each (n,). Rows that do not `count` say nothing about the others."""

    counts: Mask
    # Small whole numbers. Rows of one period came by their labels in the same way.
    periods: Ints
    labels: Codes
    sources: Codes
    is_flagged: Mask
    # Flagged, and then neither released nor rejected.
    is_held: Mask
    went_through: Mask
    # The spot-check band, or -1, and one over the probability of being drawn.
    bands: Codes
    weights: Floats
    is_drawn: Mask
    has_verdict: Mask

    @cached_property
    def trust(self) -> Codes:
        """By period: 2 or more if every row is labelled, 1 if imports label a sample, or 0."""
        known = self.labels != UNKNOWN
        cleared = (self.sources == Source.IMPORT) & (self.labels == LEGITIMATE)
        state = (np.int8(1) + known.view(np.int8) + cleared.view(np.int8)) * self.counts.view(
            np.int8
        )
        periods = int(self.periods.max(initial=0)) + 1
        by_state = np.bincount(self.periods * 4 + state, minlength=4 * periods).reshape(periods, 4)
        _, unknown, others, legitimate = by_state.T
        is_sampled = legitimate >= MIN_SAMPLED_SHARE * (unknown + others + legitimate)
        trust: Codes = (2 * (unknown == 0) + is_sampled).astype(np.int8)
        return trust


@dataclass(frozen=True)
class Knowledge:
    """For each row (n,): its label, silence included, and its kind: a route and a state."""

    labels: Codes
    kinds: Codes
    weights: Floats
    # For a row that silence calls legitimate, its share of the frauds that matched no row.
    hidden: Floats | None = None

    @property
    def mature(self) -> Mask:
        """The labelled rows that can stand for all the rows of their period."""
        return self.kinds < STATES

    def of(self, rows: Ints) -> "Knowledge":
        hidden = None if self.hidden is None else self.hidden.take(rows)
        return Knowledge(
            self.labels.take(rows), self.kinds.take(rows), self.weights.take(rows), hidden
        )


def weigh(record: Record, completeness: tuple[Mask, Mask] | None) -> Knowledge:
    """`completeness` marks the rows old enough to judge, and those whose outcomes have all come."""
    labels, mature = record.labels, _has_unbiased_label(record)
    held = np.zeros(len(labels), bool)
    if completeness:
        is_old, is_complete = completeness
        # A payment that was stopped or held could bring no chargeback, so silence says nothing.
        is_silent = (labels == UNKNOWN) & record.went_through & ~record.is_held
        labels = labels + (is_complete & is_silent).view(np.int8) * np.int8(LEGITIMATE - UNKNOWN)
        # Nor is a held payment's chargeback a sample, since its silence would not have counted.
        is_doubtful = (labels == UNKNOWN) | (record.is_held & (record.sources != Source.IMPORT))
        # Younger rows go, of both classes: their frauds alone would inflate every score.
        mature = is_old & (is_complete | mature) & ~is_doubtful
        held = is_complete & is_doubtful

    in_pool = (record.bands >= 0) & ~mature & ~held
    routes = np.int8(Route.UNSEEN) - record.is_flagged.view(np.int8)
    for rows, route in (
        (in_pool, record.bands + np.int8(Route.SAMPLED)),
        (held, np.int8(Route.HELD)),
        (mature, np.int8(Route.MATURE)),
    ):
        routes += rows.view(np.int8) * (route - routes)
    is_check = record.is_drawn & ((labels == UNKNOWN) | record.has_verdict)
    # Moves a check with no label to `UNANSWERED`, and a label with no check to the states after it.
    is_moved = in_pool & (is_check == (labels == UNKNOWN))
    states = labels + np.int8(1) + is_moved.view(np.int8) * np.int8(UNANSWERED)
    return Knowledge(labels, routes * np.int8(STATES) + states, record.weights)


def _has_unbiased_label(record: Record) -> Mask:
    """Verdicts exist because a score was high, and chargebacks because a payment was fraud.

    So neither is a sample. A period counts whole when every row in it is labelled. Otherwise its
    outcomes count only if imported labels call a good share of its rows legitimate.
    """
    known, trust = record.labels != UNKNOWN, record.trust.take(record.periods)
    mature: Mask = known & ((trust >= 2) | ((trust == 1) & (record.sources != Source.VERDICT)))
    return mature
