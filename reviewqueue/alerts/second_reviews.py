"""A share of verdicts goes to a second analyst, who does not see the first answer."""

import random
import uuid
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.alerts.claims import CLAIM_TIME, UNHELD, take_turn
from reviewqueue.alerts.models import (
    UNDO_TIME,
    Alert,
    AlertStatus,
    Answer,
    SecondReview,
    SeenVerdict,
    Skip,
    Verdict,
)
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event

# The first analyst may yet undo it, and a new colleague should not meet a year's backlog.
WAIT, LAPSE = timedelta(minutes=1), timedelta(days=7)
UNDO_GRACE = timedelta(minutes=1)
NOT_NEEDED = "That second opinion has been given, or is no longer needed from you."


def draw_second_reviews(verdicts: list[Verdict], share: float) -> None:
    first_answers = [
        each
        for each in verdicts
        if each.answer != Answer.UNSURE and each.status_before != AlertStatus.DECIDED
    ]
    SecondReview.objects.bulk_create(
        SecondReview(verdict=each)
        for each in first_answers
        # The Patterns page gives a check's verdict away.
        if random.random() < share and not each.alert.is_pattern_check
    )


def unanswered() -> QuerySet[SecondReview]:
    """Those still wanted: on a verdict that stands, and is not too old."""
    return SecondReview.objects.filter(
        answer="",
        verdict__alert__verdict=F("verdict"),
        verdict__given_at__gt=timezone.now() - LAPSE,
    )


def open_to(user: User) -> QuerySet[SecondReview]:
    """Those that are free, on alerts that this user has had no hand in or seen decided."""
    now, alert = timezone.now(), OuterRef("verdict__alert")
    return unanswered().filter(
        Q(analyst=None) | Q(analyst=user) | Q(held_until__lte=now),
        ~Exists(Verdict.objects.filter(alert=alert, analyst=user)),
        ~Exists(Skip.objects.filter(alert=alert, analyst=user)),
        ~_seen_by(user),
        verdict__given_at__lte=now - WAIT,
    )


def undoable_answers(user: User) -> QuerySet[SecondReview]:
    """Once they have seen the verdict there is time only to fix a misclick, not to agree."""
    now = timezone.now()
    recent = SecondReview.objects.filter(analyst=user, answered_at__gt=now - UNDO_TIME)
    return recent.filter(~_seen_by(user) | Q(answered_at__gt=now - UNDO_GRACE))


def awaited_from(user: User, alert_ids: Iterable[int | None]) -> set[int]:
    """Those of the alerts on which this user may yet be asked."""
    reviews = _unseen_by(user).filter(verdict__alert__in=set(filter(None, alert_ids)))
    return set(reviews.values_list("verdict__alert", flat=True)) if user.can_review else set()


def note_verdicts_seen(user: User, alert_ids: Iterable[int | None] | None = None) -> None:
    """Call wherever verdicts are shown, since whoever has read one can no longer answer blind.

    With no ids they have seen them all, as in an export.
    """
    if user.role not in PEOPLE:
        return
    ids = None if alert_ids is None else set(filter(None, alert_ids))
    if ids == set():
        return
    reviews = _unseen_by(user) | undoable_answers(user).filter(~_seen_by(user))
    if ids:
        reviews = reviews.filter(verdict__alert__in=ids)
    # By id, which is the order in which alerts are locked.
    seen = sorted(set(reviews.values_list("verdict__alert", flat=True)))
    SeenVerdict.objects.bulk_create(
        [SeenVerdict(alert_id=pk, user=user) for pk in seen], ignore_conflicts=True
    )


def verdicts_told_of(alerts: Iterable[Alert]) -> list[int]:
    """The ids of the alerts whose fraud verdicts these ones' reasons give away."""
    if not (frauds := {each.fraud_id for each in alerts if each.fraud_id}):
        return []
    theirs = Alert.objects.filter(transaction__in=frauds, verdict__answer=Answer.FRAUD)
    return list(theirs.values_list("pk", flat=True))


@transaction.atomic
def claim_second_review(user: User) -> SecondReview | None:
    take_turn(user)
    review = open_to(user).order_by("pk").select_for_update(skip_locked=True, of=["self"]).first()
    if review:
        review.analyst, review.held_until = user, timezone.now() + CLAIM_TIME
        review.save()
        Alert.objects.filter(held_by=user).update(**UNHELD)
    return review


@transaction.atomic
def answer_second_review(review_id: int, answer: str, *, actor: User) -> None:
    mine = open_to(actor).filter(pk=review_id, analyst=actor)
    if (review := mine.select_for_update(of=["self"]).first()) is None:
        raise Conflict(NOT_NEEDED)
    review.answer, review.answered_at, review.step = answer, timezone.now(), uuid.uuid4()
    review.save()
    record_event(
        "alert.second_review", review.verdict.alert.subject, actor=actor.username, verdict=answer
    )


@transaction.atomic
def undo_answer(step: uuid.UUID, *, actor: User) -> SecondReview | None:
    """Take back the second opinion of this step, if it was one. If still blind, they keep it."""
    given = undoable_answers(actor).filter(step=step)
    if review := given.select_for_update(of=["self"]).first():
        subject, answer = review.verdict.alert.subject, review.answer
        review.answer, review.answered_at, review.step = "", None, None
        is_blind = not SeenVerdict.objects.filter(alert=review.verdict.alert, user=actor).exists()
        review.held_until = timezone.now() + CLAIM_TIME * is_blind
        review.save()
        record_event("alert.second_review_undone", subject, actor=actor.username, verdict=answer)
    return review


def _unseen_by(user: User) -> QuerySet[SecondReview]:
    return unanswered().filter(~_seen_by(user)).exclude(verdict__analyst=user)


def _seen_by(user: User) -> Exists:
    return Exists(SeenVerdict.objects.filter(alert=OuterRef("verdict__alert"), user=user))
