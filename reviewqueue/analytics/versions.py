"""The scored payments by which a version may be judged."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np

from reviewqueue.analytics.knowledge import RECENT_DAYS, Knowledge
from reviewqueue.analytics.payments import (
    MICROSECONDS_A_DAY,
    Part,
    Payments,
    Ruled,
    to_microseconds,
)
from reviewqueue.analytics.reading import parts_in, with_scores_of
from reviewqueue.analytics.refreshing import policies_of
from reviewqueue.analytics.rollups import Totals
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import report_of
from scoring.arrays import Floats, Ints, Mask
from scoring.evaluation.posterior import Posterior

# The days that count, and how many frauds or payments are reached back for if those hold fewer.
EVIDENCE_DAYS, ENOUGH_FRAUDS, ENOUGH_VOLUME = 90, 200, 5_000
# Of a version's decisions, and again of its other scores. A whole backtest fits in the second.
MOST_PAYMENTS, MOST_FOR_A_REPORT = 30_000, 250_000


@dataclass(frozen=True)
class Evidence:
    """Payments by id, or a sample of them, with a version's scores."""

    version: ModelVersion
    knowledge: Knowledge
    payments: Payments

    @cached_property
    def usable(self) -> Mask:
        """Scored by a fit that had not met it, and neither allowed nor blocked by a rule."""
        payments = self.payments
        is_fair = np.isfinite(payments.scores) & (payments.parts != Part.FIT.value)
        usable: Mask = is_fair & (payments.ruled != Ruled.SUPPRESSED.value) & ~payments.was_blocked
        return usable

    @property
    def test(self) -> Mask:
        test: Mask = self.usable & (self.payments.parts == Part.TEST.value)
        return test

    @property
    def unseen(self) -> Mask:
        """Without the calibration rows either, to which scores and first threshold were tuned."""
        unseen: Mask = self.usable & (self.payments.parts != Part.CALIBRATION.value)
        return unseen

    @property
    def is_sampled(self) -> bool:
        return bool(self.payments.counts.max(initial=1) > 1)

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.knowledge.observations(self.payments), is_sampled=True)

    @property
    def recent(self) -> Mask:
        """Those that a threshold rests on."""
        frauds = self.payments.counts * (self.usable & self.payments.is_fraud)
        return self._from(frauds, EVIDENCE_DAYS, ENOUGH_FRAUDS)

    @property
    def latest(self) -> Mask:
        """Those by which alerts a day are foreseen."""
        return self._from(self.payments.counts * self.usable, RECENT_DAYS, ENOUGH_VOLUME)

    def scored_by(self, version: ModelVersion) -> "Evidence":
        """The same payments, of which it may not have scored all."""
        return Evidence(version, self.knowledge, with_scores_of(version, self.payments))

    def only(self, rows: Mask) -> "Evidence":
        return Evidence(self.version, self.knowledge, self.payments.take(rows))

    def _from(self, counts: Floats, days: int, enough: int) -> Mask:
        times = self.payments.times
        return self.usable & (times >= _start(times, counts, days, enough, self.knowledge.now))


def evidence_for(
    version: ModelVersion, knowledge: Knowledge | None = None, *, in_full: bool = False
) -> Evidence:
    """Enough of its latest payments for a threshold, or `in_full` enough for its report."""
    knowledge, policies = knowledge or Knowledge(), policies_of(version)
    decisions, others = knowledge.decisions, knowledge.scores_of(version)
    days = decisions.days
    is_its = np.zeros(len(days), bool)
    if policies:
        is_its = np.searchsorted(policies, days.first_policies) < np.searchsorted(
            policies, days.last_policies, side="right"
        )
    start, most = -np.inf, MOST_FOR_A_REPORT
    if not in_full:
        start, most = _first_needed(days.take(is_its), others.days, knowledge.now), MOST_PAYMENTS
    decided = decisions.sample(is_its & (days.last_times >= start), most)
    decided = decided.take(np.isin(decided.policies, policies) & (decided.parts == Part.NONE.value))
    if version.lost_rows_at:
        decided = decided.take(parts_in(version, decided) == Part.NONE.value)
    both = Payments.joined([decided, others.sample(others.days.last_times >= start, most)])
    # One that is being decided just now may be in both.
    return Evidence(version, knowledge, both.take(np.unique(both.ids, return_index=True)[1]))


def comparable(one: Evidence, other: Evidence) -> Mask:
    """Of the same payments: those on which neither has the better of having been fitted later."""
    return one.unseen & other.unseen & _is_no_staler(one, other) & _is_no_staler(other, one)


def _is_no_staler(one: Evidence, other: Evidence) -> Mask:
    """A backtest is not held against scores from a fit that had seen into its test period."""
    rows = ~one.test | other.test
    if other.version.is_external or rows.all():
        return np.ones(len(rows), bool)
    # A draft has no report yet, and no score that is not its backtest's.
    fitted_until = _end_of("fit", other.version) if other.version.name else 0
    tested_from = one.payments.times[one.test].min()
    if one.version.name:
        # The two may share only the end of that period.
        tested_from = to_microseconds(
            datetime.fromisoformat(report_of(one.version)["rows"]["test"]["from"])
        )
    return rows | bool(fitted_until <= tested_from)


def _end_of(part: str, version: ModelVersion) -> int:
    return to_microseconds(datetime.fromisoformat(report_of(version)["rows"][part]["to"]))


def _first_needed(decided: Totals, others: Totals, now: int) -> float:
    """Generously, since days' totals also count payments that the version did not score."""
    days = Totals.joined([decided, others])
    return min(
        _start(days.first_times, days.frauds, EVIDENCE_DAYS, 2 * ENOUGH_FRAUDS, now),
        _start(days.first_times, days.payments, RECENT_DAYS, 2 * ENOUGH_VOLUME, now),
    )


def _start(times: Ints, counts: Floats | Ints, days: int, enough: int, now: int) -> float:
    """So many days before the last that counts, or far enough back to count enough."""
    times, counts = times[counts > 0], counts[counts > 0]
    if counts.sum() <= enough:
        return -np.inf
    newest_first = np.argsort(-times)
    reaching = times[newest_first[counts[newest_first].cumsum().searchsorted(enough)]]
    return float(min(min(times.max(), now) - days * MICROSECONDS_A_DAY, reaching))
