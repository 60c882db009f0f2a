"""Turning payments away with no review, within a cap, and drawing some for review all the same."""

import random
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import timedelta

from django.db.models import QuerySet, Sum
from django.utils import timezone

from reviewqueue.alerts.models import Alert, AlertStatus, Fallback, HourlyCount
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.database.counters import own_row
from reviewqueue.database.locks import Lock, lock_each
from reviewqueue.database.reading import Milliseconds
from reviewqueue.database.rows import save_fields
from reviewqueue.database.selects import among, built_once
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.transactions.models import Decision, Decline
from scoring.decisions.actions import SAMPLED_SHARE

# Or an attack that a rule has stopped would fill the queue.
MOST_CHECKS_WAITING = 10
_COUNTS = ("held", "declined", "blocked", "capped", "counted_at")
_COUNTED_AS = {
    Decline.DECLINED: ["declined"],
    Decline.BLOCKED: ["blocked"],
    Decline.CHECKED: ["blocked"],
    Decline.CAPPED: ["held", "capped"],
}


def draw_declines(
    hours: Mapping[int, int], declining: Collection[int], blocked: Collection[int]
) -> dict[int, Decline]:
    """Given the hour of every flagged payment, by id. Call in the transaction that decides them."""
    cap = current_review_settings().max_declines_an_hour if declining else None
    counts = {hour: HourlyCount(hour=hour) for hour in set(hours.values())}
    declined, capped = _so_far({hours[pk] for pk in declining} if cap is not None else ())
    checks, found = _checks_wanted() if blocked else 0, {}
    for pk, hour in hours.items():
        count, is_drawn = counts[hour], _is_drawn()
        if pk in blocked:
            found[pk] = Decline.CHECKED if is_drawn and checks > 0 else Decline.BLOCKED
            count.blocked, checks = count.blocked + 1, checks - is_drawn
        elif pk not in declining:
            count.held += 1
        elif cap is not None and declined[hour] + count.declined >= cap:
            if not capped[hour] + count.capped:
                record_event("declines.capped", "payments", actor=SYSTEM, cap=cap)
            found[pk], count.held, count.capped = Decline.CAPPED, count.held + 1, count.capped + 1
        elif is_drawn:
            found[pk], count.held = Decline.SAMPLED, count.held + 1
        else:
            found[pk], count.declined = Decline.DECLINED, count.declined + 1
    for hour, count in counts.items():
        (stored := _own_count(hour)).add(count)
        save_fields(stored, *_COUNTS)
    return found


def uncount(payment_ids: Collection[int]) -> None:
    """Before they are withdrawn. After `lock_decisions`, one row is all of an hour."""
    flagged = Decision.objects.filter(among("pk", payment_ids), flagged=True)
    rows = flagged.values_list(Milliseconds("transaction__occurred_at"), "decline")
    for (hour, decline), count in Counter((at // 3_600_000, x) for at, x in rows).items():
        if _unlocked(hour).rows():
            stored = _own_count(hour)
            for name in _COUNTED_AS.get(decline, ["held"]):
                setattr(stored, name, max(getattr(stored, name) - count, 0))
            save_fields(stored, *_COUNTS)


def recently_counted() -> QuerySet[HourlyCount]:
    """The hours whose payments have been decided within the last one."""
    return HourlyCount.objects.filter(counted_at__gt=timezone.now() - timedelta(hours=1))


def recently_capped() -> int:
    capped: int = recently_counted().aggregate(sum=Sum("capped", default=0))["sum"]
    return capped


def _is_drawn() -> bool:
    return random.random() < SAMPLED_SHARE


def _checks_wanted() -> int:
    if not current_review_settings().spot_check_share:
        return 0
    waiting = Alert.objects.filter(status=AlertStatus.OPEN, fallback=Fallback.REJECT)
    return MOST_CHECKS_WAITING - waiting.count()


def _so_far(hours: Collection[int]) -> tuple[Counter[int], Counter[int]]:
    """Declined and capped. The cap is exact, so those who would decline in an hour take turns."""
    declined, capped = Counter[int](), Counter[int]()
    if hours:
        lock_each(Lock.DECLINE_CAP, hours)
        for each in HourlyCount.objects.filter(among("hour", hours)):
            declined[each.hour] += each.declined
            capped[each.hour] += each.capped
    return declined, capped


def _own_count(hour: int) -> HourlyCount:
    return own_row(_unlocked(hour), HourlyCount(hour=hour))


@built_once
def _unlocked(hour: int) -> QuerySet[HourlyCount]:
    return HourlyCount.objects.filter(hour=hour).select_for_update(skip_locked=True)
