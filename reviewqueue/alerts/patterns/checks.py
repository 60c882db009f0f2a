"""New-pattern checks: alerts on approved payments of a kind that has suddenly grown."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from math import floor, inf, nextafter
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef, QuerySet, Sum

from reviewqueue import money
from reviewqueue.alerts.models import WAITING, Alert, AlertStatus, Answer
from reviewqueue.alerts.patterns.models import Check, Pattern
from reviewqueue.alerts.patterns.samples import StoredSample
from reviewqueue.alerts.patterns.tracking import TrackedPattern
from reviewqueue.alerts.patterns.wording import in_a_sentence
from reviewqueue.alerts.raising import AlertCandidate, raise_spot_checks
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.alerts.spot_checks import by_policy, checkable
from reviewqueue.database.selects import among
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Policy
from reviewqueue.registry.models import DailyTally
from reviewqueue.transactions.models import Decision, Label
from scoring.decisions.patterns.checks import PatternStats, share_checks
from scoring.decisions.patterns.sample import WEEK
from scoring.models.wording import Reason

# An older order has probably gone. Its verdict is then worth having only to teach the model.
FRESH_DAYS = 3
# Older checks no longer count against a pattern, since fraud may have joined it.
CHECKS_REMEMBERED = timedelta(weeks=5)
MOST_A_DAY = 500


class ChosenCheck(NamedTuple):
    pattern: Pattern
    # What the payment would lose if its pattern's growth were all fraud, in whole units.
    at_stake: float


def daily_reviews(policy: Policy, day: date) -> float:
    """The capacity, or without one the mean alerts of the last four weeks' days."""
    if policy.daily_capacity:
        return policy.daily_capacity
    tallies = DailyTally.objects.filter(day__range=(day - timedelta(weeks=4), day))
    alerts = [count for _, count in tallies.values_list("day").annotate(Sum("alerts"))]
    return float(np.mean(alerts)) if alerts else 0


def daily_checks(policy: Policy, day: date) -> float:
    share = current_review_settings().pattern_check_share
    checks = min(share * daily_reviews(policy, day), MOST_A_DAY)
    return checks if policy.daily_capacity or not share else max(checks, 1)


def choose_checks(
    followed: Sequence[TrackedPattern], stored: StoredSample, policy: Policy, days: Collection[date]
) -> dict[int, ChosenCheck]:
    """By payment id, within the allowance of these days. Nothing is stored."""
    day, ages = max(days), stored.sample.ages
    rate = daily_checks(policy, day)
    # Whole checks, so that 2.8 a day comes to 14 in five days.
    ends = [(each.toordinal() + 1, each.toordinal()) for each in days]
    allowance = sum(
        floor(round(end * rate, 6)) - floor(round(start * rate, 6)) for end, start in ends
    )
    allowance -= Check.objects.filter(day__in=days).count()

    costs = Inputs.of(policy).costs
    losses = costs.loss(stored.amounts)
    wanted = [each for each in followed if _needs_checks(each.pattern, day)]
    all_stats, payments, stakes = [prospect_of(each.pattern, day) for each in wanted], [], []
    for (pattern, rows), stats in zip(wanted, all_stats, strict=True):
        at_stake = pattern.new_share * losses
        is_fresh = ages < (WEEK if stats.is_confirmed else max(FRESH_DAYS, len(days)))
        places = np.flatnonzero(rows & is_fresh & (at_stake > costs.review))
        # Each day's wait halves what a verdict is likely to save.
        places = places[np.argsort(-at_stake[places] / 2 ** (ages[places] // 1), kind="stable")]
        ids = stored.ids[places].tolist()
        free = set(_checkable(ids).values_list("pk", flat=True)) if stats.promise() else set()
        payments.append([each for each in ids if each in free])
        stakes.append(dict(zip(ids, at_stake[places] / money.SCALE, strict=True)))
    return {
        pk: ChosenCheck(wanted[place].pattern, float(stakes[place][pk]))
        for pk, place in share_checks(all_stats, payments, allowance).items()
    }


def alert_candidates(chosen: Collection[int]) -> dict[Policy, list[AlertCandidate]]:
    """Those that can still be checked."""
    return by_policy(_checkable(chosen))


def raise_checks(
    chosen: Mapping[int, ChosenCheck],
    reasons: Mapping[int, list[Reason]],
    policy: Policy,
    day: date,
) -> int:
    """Call in `decision_transaction`, once the patterns are stored."""
    dismissed = set(Pattern.objects.filter(is_current=True, dismissed_at__isnull=False))
    wanted = {pk: each for pk, each in chosen.items() if each.pattern not in dismissed}
    if not wanted:
        return 0
    # Ahead of half a day's work, or a backlog would keep them until they expired.
    flagged = Alert.objects.filter(
        status=AlertStatus.OPEN, is_spot_check=False, usual_priority=None
    )
    queue = flagged.order_by("-priority")
    half = int(daily_reviews(policy, day) / 2)
    halfway = list(queue.values_list("priority", flat=True)[half : half + 1])
    told = {pk: _with_pattern(each.pattern, reasons.get(pk, [])) for pk, each in wanted.items()}
    raised = []
    for decided_by, candidates in alert_candidates(wanted).items():
        raise_spot_checks(candidates, told, decided_by)
        raised += [each.payment_id for each in candidates]
    alerts = list(Alert.objects.filter(among("transaction", raised)))
    for alert in alerts:
        # Money would outbid every alert whose score is only a rank.
        is_money = policy.version.is_calibrated
        own = wanted[alert.transaction_id].at_stake if is_money else alert.priority
        alert.priority = max([own, *(nextafter(each, inf) for each in halfway)])
    Alert.objects.bulk_update(alerts, ["priority"])
    Check.objects.bulk_create(
        Check(alert=each, pattern=wanted[each.transaction_id].pattern, day=day) for each in alerts
    )
    return len(alerts)


def prospect_of(pattern: Pattern, day: date) -> PatternStats:
    checks = Check.objects.filter(pattern=pattern.pk or 0, day__gt=day - CHECKS_REMEMBERED)
    made = list(checks.order_by("pk").values_list("alert__status", "alert__verdict__answer"))
    answers = [answer == Answer.FRAUD for status, answer in made if status == AlertStatus.DECIDED]
    waiting = sum(status in WAITING for status, _ in made)
    return PatternStats(pattern.new_share, pattern.is_clear, answers, waiting)


def _needs_checks(pattern: Pattern, day: date) -> bool:
    """One that has become usual with no fraud confirmed is only followed."""
    is_open = pattern.confirmed_on or (day - pattern.stood_out_on).days < WEEK
    return bool(is_open and not pattern.dismissed_at)


def _checkable(ids: Collection[int]) -> QuerySet[Decision]:
    is_labelled = Exists(Label.objects.filter(external_id=OuterRef("transaction__external_id")))
    return checkable().filter(among("pk", ids), ~is_labelled)


def _with_pattern(pattern: Pattern, others: list[Reason]) -> list[Reason]:
    """The score is low, so the analyst needs telling where to look. Others' verdicts would sway."""
    text = f"{in_a_sentence(pattern)}. This may be an honest trend"
    weight = others[0]["weight"] if others else 1.0
    return [Reason(input="Pattern", text=text, weight=weight), *others]
