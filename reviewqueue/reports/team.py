"""How the team is keeping up, and how far its verdicts can be trusted."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from django.db.models import Count, F, Min
from django.db.models.functions import TruncDate
from django.utils import timezone

from reviewqueue.alerts.deadlines import count_overdue
from reviewqueue.alerts.models import WAITING, Alert, AlertStatus, Answer, SecondReview, Verdict
from reviewqueue.alerts.queue import Listing
from reviewqueue.alerts.second_reviews import unanswered
from reviewqueue.database.chunks import chunked
from reviewqueue.transactions.days import day_of, start_of, team_zone, today
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Label, LabelSource
from scoring.evaluation.intervals import Estimate, proportion
from scoring.evaluation.metrics import Confusion

AGES = {
    "Under an hour": 0,
    "1 to 8 hours": 1,
    "8 to 24 hours": 8,
    "1 to 3 days": 24,
    "Over 3 days": 72,
}


@dataclass(frozen=True)
class Backlog:
    open: int
    escalated: int
    expired: int
    overdue: int | None
    aside: int
    oldest: datetime | None
    by_age: dict[str, int]


@dataclass(frozen=True)
class AnalystStats:
    """The verdicts of one analyst, or of everyone. A correction is not counted as more work."""

    verdicts: int
    a_day_worked: float
    median_seconds: float | None
    fraud: int
    unsure: int
    # Answers that they changed, whoever had given them; and their own that anyone changed.
    corrections: int
    corrected: int
    with_outcome: int
    fraud_let_through: int
    good_rejected: int

    @property
    def overturned(self) -> int:
        return self.fraud_let_through + self.good_rejected


@dataclass(frozen=True)
class Agreement:
    agreed: Estimate
    kappa: float | None
    second_unsure: int
    waiting: int


@dataclass(frozen=True)
class _VerdictRow:
    analyst: str
    day: date
    answer: str
    seconds: float | None
    is_correction: bool
    changes_an_answer: bool
    was_changed: bool
    outcome: str | None


@dataclass(frozen=True)
class TeamReport:
    backlog: Backlog
    everyone: AnalystStats
    by_analyst: dict[str, AnalystStats]
    # Day, alerts raised, verdicts given.
    by_day: list[tuple[date, int, int]]
    agreement: Agreement


def team_report(days: int) -> TeamReport:
    """Over the last `days` days, today included. Undone verdicts do not count."""
    zone, first = team_zone(), today() - timedelta(days=days - 1)
    since = start_of(first, zone)
    given = _given(since, zone)
    by_analyst = defaultdict(list)
    for each in given:
        by_analyst[each.analyst].append(each)
    # Named and not excluded, since the index by time begins with the status.
    queued = [each for each in AlertStatus.values if each != AlertStatus.DECLINED]
    raised = dict(
        Alert.objects.filter(status__in=queued, raised_at__gte=since)
        .values_list(TruncDate("raised_at", tzinfo=zone))
        .annotate(Count("pk"))
    )
    decided = Counter(each.day for each in given if not each.is_correction)
    dates = [first + timedelta(days=number) for number in range(days)]
    return TeamReport(
        backlog=_backlog(),
        everyone=_work(given),
        by_analyst={name: _work(by_analyst[name]) for name in sorted(by_analyst)},
        by_day=[(day, raised.get(day, 0), decided[day]) for day in dates],
        agreement=_agreement(since),
    )


def _backlog() -> Backlog:
    now = timezone.now()
    unanswered = Alert.objects.filter(status__in=(*WAITING, AlertStatus.EXPIRED))
    by_status = dict(unanswered.values_list("status").annotate(Count("pk")))
    waiting = Alert.objects.filter(status__in=WAITING)
    older_than = [
        waiting.filter(raised_at__lte=now - timedelta(hours=hours)).count()
        for hours in AGES.values()
    ]
    return Backlog(
        **{status: by_status.get(status, 0) for status in ("open", "escalated", "expired")},
        overdue=count_overdue(),
        aside=Listing("aside").alerts().count(),
        oldest=waiting.aggregate(oldest=Min("raised_at"))["oldest"],
        by_age={
            name: count - older
            for name, count, older in zip(AGES, older_than, [*older_than[1:], 0], strict=True)
        },
    )


def _given(since: datetime, zone: ZoneInfo) -> list[_VerdictRow]:
    verdicts = Verdict.objects.filter(undone_at=None, given_at__gte=since).order_by("pk")
    by_payment, changes = defaultdict(list), {}
    for verdict in verdicts.annotate(
        id_sent=F("alert__transaction__external_id"),
        name=F("analyst__username"),
        answer_before=F("replaces__answer"),
    ):
        by_payment[verdict.id_sent].append(verdict)
        if verdict.answer_before not in (None, Answer.UNSURE, verdict.answer):
            changes[verdict.pk] = verdict.replaces_id
    changed = set(changes.values())
    given = []
    for ids in chunked(by_payment):
        outcomes = {
            id: each for id, each in labels_for(ids).items() if each.source != LabelSource.VERDICT
        }
        arrivals = Label.objects.filter(pk__in=[each.label_id for each in outcomes.values()])
        arrived_at = dict(arrivals.values_list("external_id", "recorded_at"))
        for id in ids:
            # The verdict that stood when the outcome came is judged, whatever followed.
            earlier = [
                each for each in by_payment[id] if id in outcomes and each.given_at < arrived_at[id]
            ]
            judged = earlier[-1] if earlier else None
            given += [
                _VerdictRow(
                    each.name,
                    day_of(each.given_at, zone),
                    each.answer,
                    each.seconds,
                    is_correction=each.status_before == AlertStatus.DECIDED,
                    changes_an_answer=each.pk in changes,
                    was_changed=each.pk in changed,
                    outcome=outcomes[id].value if each == judged else None,
                )
                for each in by_payment[id]
            ]
    return given


def _work(given: list[_VerdictRow]) -> AnalystStats:
    timed = [each.seconds for each in given if each.seconds is not None]
    firsts = [each for each in given if not each.is_correction]
    answers = Counter(each.answer for each in firsts)
    judged = Counter(
        (each.answer, each.outcome)
        for each in given
        if each.outcome and each.answer != Answer.UNSURE
    )
    return AnalystStats(
        verdicts=len(firsts),
        a_day_worked=len(firsts) / max(len({each.day for each in firsts}), 1),
        median_seconds=statistics.median(timed) if timed else None,
        fraud=answers[Answer.FRAUD],
        unsure=answers[Answer.UNSURE],
        corrections=sum(each.changes_an_answer for each in given),
        corrected=sum(each.was_changed for each in given),
        with_outcome=judged.total(),
        fraud_let_through=judged[Answer.LEGITIMATE, Answer.FRAUD],
        good_rejected=judged[Answer.FRAUD, Answer.LEGITIMATE],
    )


def _agreement(since: datetime) -> Agreement:
    # An undone or corrected verdict stays in, since dropping it would drop the very disagreements.
    reviews = SecondReview.objects.filter(verdict__given_at__gte=since)
    pairs = Counter(reviews.values_list("verdict__answer", "answer"))
    fraud, good = Answer.FRAUD.value, Answer.LEGITIMATE.value
    table = Confusion(
        pairs[fraud, fraud], pairs[good, fraud], pairs[fraud, good], pairs[good, good]
    )
    return Agreement(
        agreed=proportion(table.tp + table.tn, table.known),
        kappa=table.summary()["kappa"],
        second_unsure=pairs[fraud, Answer.UNSURE] + pairs[good, Answer.UNSURE],
        waiting=unanswered().count(),
    )
