"""Matching what a search finds to the patterns already known, and counting each."""

from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from reviewqueue.alerts.models import Answer
from reviewqueue.alerts.patterns.models import Check, Pattern
from reviewqueue.alerts.patterns.samples import StoredSample
from scoring.arrays import Mask
from scoring.decisions.patterns.identity import is_reworded, same_pattern
from scoring.decisions.patterns.sample import WEEK, Sample
from scoring.decisions.patterns.search import (
    CLEAR,
    MIN_MEMBERS,
    MIN_RATIO,
    FoundPattern,
    find_patterns,
)

# After so long without standing out, the same kind of payment growing again is a new pattern.
REMEMBERED = timedelta(weeks=5)
# But not while its checks still find fraud, or a long attack would drop out of sight.
STILL_GOING = timedelta(weeks=2)
MOST_LISTED = 1_000


class TrackedPattern(NamedTuple):
    """A pattern as it should now be stored, and its rows in the sample."""

    pattern: Pattern
    rows: Mask


def follow_patterns(stored: StoredSample, day: date) -> list[TrackedPattern]:
    """Nothing is stored."""
    sample, frauds = stored.sample, Check.objects.filter(alert__verdict__answer=Answer.FRAUD)
    frauds = frauds.filter(pattern=OuterRef("pk"))
    goes_on = Exists(frauds.filter(day__gte=day - STILL_GOING))
    known = list(
        Pattern.objects.filter(Q(stood_out_on__gte=day - REMEMBERED) | goes_on)
        .filter(counted_on__gte=day - REMEMBERED)
        .exclude(conditions=[])
        .annotate(has_fraud=Exists(frauds))
        .order_by("pk")
    )
    weeks = [sample.rows(each.kind) & sample.this_week for each in known]
    current: dict[object, Pattern] = {}
    for found in find_patterns(sample):
        week = sample.rows(found.conditions) & sample.this_week
        if (place := same_pattern(week, weeks)) is None:
            current[found] = _new(found, sample, day)
        elif place not in current:
            current[place] = pattern = known[place]
            pattern.stood_out_on = day
            pattern.is_clear |= found.strength >= CLEAR
            if not pattern.dismissed_at and is_reworded(week, weeks[place]):
                _reword(pattern, found, sample, day)
    for place, each in enumerate(known):
        # An attack that goes on becomes part of the weeks that it is compared with.
        is_high = sample.count_this_week(weeks[place]) >= max(MIN_RATIO * each.usual, MIN_MEMBERS)
        is_another = same_pattern(
            weeks[place], [sample.rows(other.kind) & sample.this_week for other in current.values()]
        )
        if is_high and (each.has_fraud or each.is_clear) and is_another is None:
            current.setdefault(place, each)
    return [_counted(each, stored, day) for each in current.values()]


def _new(found: FoundPattern, sample: Sample, day: date) -> Pattern:
    pattern = Pattern(
        began_on=day - timedelta(found.days - 1),
        found_on=day,
        stood_out_on=day,
        is_clear=found.strength >= CLEAR,
    )
    _reword(pattern, found, sample, day)
    return pattern


def _reword(pattern: Pattern, found: FoundPattern, sample: Sample, day: date) -> None:
    before = max(_before(pattern, sample, day), found.days)
    pattern.conditions = list(map(list, found.conditions))
    pattern.usual = sample.usual_week(sample.rows(found.conditions), before)
    pattern.payment_ids = []


def _before(pattern: Pattern, sample: Sample, day: date) -> int:
    """Days since it began, or fewer if the sample does not reach a week further back."""
    return max(min((day - pattern.began_on).days + 1, int(sample.ages[0]) + 1 - WEEK), WEEK)


def _counted(pattern: Pattern, stored: StoredSample, day: date) -> TrackedPattern:
    sample = stored.sample
    rows = sample.rows(pattern.kind)
    pattern.counted_on, pattern.counted_at, pattern.is_current = day, timezone.now(), True
    pattern.is_sampled = sample.is_partial
    pattern.this_week = round(sample.count_this_week(rows))
    since = rows & (sample.ages < max((day - pattern.began_on).days + 1, WEEK))
    pattern.payment_ids = stored.ids[since][-MOST_LISTED:].tolist()
    frauds = rows & sample.is_fraud
    # Twice the usual, since an old fraud has its good and bad weeks.
    new = sample.count_this_week(frauds) - 2 * sample.usual_week(
        frauds, _before(pattern, sample, day)
    )
    pattern.fraud_share = max(new / pattern.this_week, 0)
    return TrackedPattern(pattern, rows)
