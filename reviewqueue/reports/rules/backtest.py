"""Trying conditions on the latest payments, as things stood when each came."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np
from django.utils import timezone

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.payments import Part, from_microseconds
from reviewqueue.analytics.rollups import Totals
from reviewqueue.database.selects import Select
from reviewqueue.errors import Conflict
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Action, Policy
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.columns import Table
from reviewqueue.policy.rules.live import Plan
from reviewqueue.policy.rules.matching import Matcher
from reviewqueue.progress import Progress, silent
from reviewqueue.reports.rules.actions import Actions, RuleSets, under_present_rules
from reviewqueue.transactions.models import Transaction
from scoring.arrays import Floats, Mask
from scoring.decisions.changes import Change, price_change
from scoring.decisions.velocity import CLOCK_SLACK_MS
from scoring.evaluation.estimates import parts
from scoring.evaluation.intervals import Estimate, gamma_interval
from scoring.evaluation.posterior import Posterior

DAYS, MOST_PAYMENTS, EXAMPLES = 90, 1_100_000, 8
READ_AT_ONCE = 50_000
# Of the payments that a rule does not meet, an estimate learns from about so many.
MOST_AROUND = 20_000
# And from so many of those that it meets, on each of which the other rules are tried.
MOST_MATCHES = 1_000
# A rule that blocks a larger share of payments is more likely a slip than a plan.
WIDEST_BLOCK, FEWEST_TO_JUDGE = 0.1, 100


@dataclass(frozen=True)
class Backtest:
    """`change` is over the `priced` payments: those that today's model scored unseen."""

    since: datetime | None
    until: datetime | None
    payments: int
    priced: int
    payments_per_day: float
    matches: int
    priced_matches: int
    # The model was trained on all its matches, so they are priced as if it would miss them.
    is_at_most: bool
    # Had today's lists been in force all along.
    matches_in_hindsight: int
    fraud_share: Estimate
    change: Change
    example_ids: list[int]

    @property
    def matches_per_day(self) -> Estimate:
        found = self.matches, *gamma_interval(self.matches, self.matches, 1)
        value, low, high = (each * self.payments_per_day / max(self.payments, 1) for each in found)
        return Estimate(value, low, high)

    @property
    def is_too_wide(self) -> bool:
        """For a rule that blocks."""
        return is_too_wide(self.matches, self.payments)

    def a_month(self, total: Estimate) -> Estimate:
        """Of one of the change's figures."""
        if self.priced and self.matches and not self.priced_matches:
            return Estimate(missing="It met none of the payments that the model can be tested on.")
        if total.value is None or total.low is None or total.high is None or not self.priced:
            return Estimate(missing=total.missing or "No payment has been scored yet.")
        scale = 30 * self.payments_per_day / self.priced
        return Estimate(total.value * scale, total.low * scale, total.high * scale)


def is_too_wide(matches: int, payments: int) -> bool:
    return payments >= FEWEST_TO_JUDGE and matches > WIDEST_BLOCK * payments


def require_narrow(test: s.Test) -> None:
    """Of a rule that is to block, judged on the latest day or so."""
    meets = Past([test], 10 * FEWEST_TO_JUDGE).matcher.meets(test)
    if is_too_wide(int(meets.sum()), len(meets)):
        raise Conflict(
            f"It would block {meets.mean():.0%} of your latest {len(meets):,} payments. "
            'If you mean that, send "insist": true.'
        )


def latest_days(knowledge: Knowledge, most: int = MOST_PAYMENTS) -> Mask:
    """Which of its days to try. One is, however many payments it has."""
    days = knowledge.days
    numbers, places = np.unique(days.periods >> 1, return_inverse=True)
    from_here_on = np.bincount(places, days.payments)[::-1].cumsum()[::-1]
    first = min(int((from_here_on > most).sum()), len(numbers) - 1)
    return places >= max(first, len(numbers) - DAYS)


class Past:
    """The payments (n,) of the latest days, by id, with all that some conditions need of them."""

    def __init__(self, tests: Collection[s.Test], most: int, progress: Progress = silent) -> None:
        self.knowledge, self.policy = (knowledge := Knowledge()), active_policy()
        days = knowledge.days.take(which := latest_days(knowledge, most))
        payments = knowledge.decisions.sample(which, 2**62)
        table = _read(plan := Plan(tests), days, progress)
        rows, is_there = table.places_of(payments.ids)
        self.payments = payments = payments.take(is_there)
        self.present_scores = self._present_scores(days)
        if self.policy:
            history = np.flatnonzero((payments.policies == 0) & np.isfinite(self.present_scores))
            scale = 0 if self.policy.version.is_calibrated else self.policy.version.pk
            payments.write(history, scores=self.present_scores[history], scales=scale)
        scores = np.where(np.isfinite(payments.scores), payments.scores, np.nan)
        self.matcher = Matcher(table, rows[is_there], scores, lambda _: table, plan.lists)
        # With no model, every payment would be approved.
        self.is_priced = np.isfinite(self.present_scores) | (not self.policy)
        self.pricing, self.sets = Inputs.of(self.policy).pricing, RuleSets()

    def backtest(
        self, test: s.Test, action: str, within: Mask | bool = True, replacing: Collection[int] = ()
    ) -> Backtest:
        every, within = self.payments, np.broadcast_to(within, len(self.payments))
        meets = self.matcher.meets(test) & within
        in_hindsight = self.matcher.meets(test, timezone.now()) & within
        # Frauds are all kept, since the estimate rests on them.
        is_plain, luck = ~(every.is_fraud | every.has_verdict), every.luck
        kept, odds = ~is_plain, np.ones(len(every))
        for rows, most in ((is_plain & meets, MOST_MATCHES), (is_plain & ~meets, MOST_AROUND)):
            kept |= (drawn := rows & (luck * rows.sum() <= most))
            odds[drawn] = rows.sum() / max(drawn.sum(), 1)
        payments = every.take(kept)
        payments.write(slice(None), counts=odds[kept])
        is_at_most = action != Action.ALLOW and meets.any() and not (meets & self.is_priced).any()
        priced = within & (self.is_priced | is_at_most)
        met, is_priced = meets[kept], priced[kept]
        seen = self.knowledge.observations(payments, met.astype(np.int64))
        posterior = Posterior(seen, is_sampled=True)
        others = under_present_rules(payments, met & is_priced, replacing)
        actions = Actions(payments, self.policy, self.sets, self.present_scores[kept])
        before, after = actions.around(action, met & is_priced, others)
        times = every.times[within]
        return Backtest(
            since=from_microseconds(times.min()) if len(times) else None,
            until=from_microseconds(times.max()) if len(times) else None,
            payments=len(times),
            priced=int(priced.sum()),
            payments_per_day=self.knowledge.payments_per_day,
            matches=int(meets.sum()),
            priced_matches=int((meets & priced).sum()),
            is_at_most=bool(is_at_most),
            matches_in_hindsight=int(in_hindsight.sum()),
            fraud_share=parts(posterior, met.astype(np.int64) - 1, 1)[0].fraud_share,
            change=price_change(
                posterior, payments.amounts, before, after, self.pricing, with_luck=True
            ),
            example_ids=every.ids[meets][::-1][:EXAMPLES].tolist(),
        )

    def _present_scores(self, days: Totals) -> Floats:
        """The active version's, where it had not been fitted on the payment, and else -inf.

        Or a rule would be credited with a fraud that the model has since learned.
        """
        if not self.policy:
            return np.full(len(self.payments), -np.inf)
        own = Policy.objects.filter(version=self.policy.version).values_list("pk", flat=True)
        is_own = np.isin(self.payments.policies, list(own)) & (self.payments.parts != Part.FIT)
        scores = np.where(is_own, self.payments.scores, -np.inf)
        rollups = self.knowledge.scores_of(self.policy.version)
        others = rollups.sample(np.isin(rollups.days.periods, days.periods), 2**62)
        rows, is_here = self.payments.find(others.ids)
        scores[rows] = others.scores[is_here]
        return scores


def backtest(
    test: s.Test, action: str, replacing: Collection[int] = (), progress: Progress = silent
) -> Backtest:
    """Beside the rules that are live today, but for those that it is `replacing`."""
    return Past([test], MOST_PAYMENTS, progress).backtest(test, action, replacing=replacing)


def _read(plan: Plan, days: Totals, progress: Progress) -> Table:
    """With the payments before those days that their history reaches back to."""
    starts = np.sort(days.first_times) if len(days) else np.zeros(1, np.int64)
    sizes = days.payments[np.argsort(days.first_times)].cumsum() // READ_AT_ONCE
    longest = max((each.longest_ms for each in plan.related.values()), default=0)
    edges = [
        starts[0] - 1_000 * longest,
        *starts[np.flatnonzero(np.diff(sizes, prepend=-1))],
        days.last_times.max(initial=0) + 1_000 * (CLOCK_SLACK_MS + 1),
    ]
    pieces = []
    for done, (start, end) in enumerate(pairwise(map(from_microseconds, edges))):
        progress("Reading payments", done, len(edges))
        payments = Transaction.objects.filter(
            amount__gte=0, occurred_at__gte=start, occurred_at__lt=end
        )
        pieces.append(Table.of(plan.needs, Select.of(plan.needs.select(payments)).columns()))
    return Table.joined(pieces)
