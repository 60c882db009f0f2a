"""A share of verdicts goes to a second analyst, who does not see the first answer."""

import random
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.claims import CLAIM_TIME, UNHELD, take_turn
from reviewqueue.alerts.models import Alert, AlertStatus, Answer, SecondReview, Skip, Verdict
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event

# The first analyst may yet undo it, and a new colleague should not meet a year's backlog.
WAIT, LAPSE = timedelta(minutes=1), timedelta(days=7)


def draw_second_reviews(verdicts: list[Verdict], share: float) -> None:
    first_answers = [
        each
        for each in verdicts
        if each.answer != Answer.UNSURE and each.status_before != AlertStatus.DECIDED
    ]
    SecondReview.objects.bulk_create(
        SecondReview(verdict=each) for each in first_answers if random.random() < share
    )


def unanswered() -> QuerySet[SecondReview]:
    """Those still wanted: on a verdict that stands, and is not too old."""
    return SecondReview.objects.filter(
        answer="",
        verdict__alert__verdict=F("verdict"),
        verdict__given_at__gt=timezone.now() - LAPSE,
    )


def open_to(user: User) -> QuerySet[SecondReview]:
    """Those that are free, on alerts that this user has had no hand in."""
    now, alert = timezone.now(), OuterRef("verdict__alert")
    return unanswered().filter(
        Q(analyst=None) | Q(analyst=user) | Q(held_until__lte=now),
        ~Exists(Verdict.objects.filter(alert=alert, analyst=user)),
        ~Exists(Skip.objects.filter(alert=alert, analyst=user)),
        verdict__given_at__lte=now - WAIT,
    )


def note_verdict_seen(alert: Alert, user: User) -> None:
    """Whoever has read an alert's verdict can no longer answer blind."""
    if alert.verdict and user.can_review and unanswered().filter(verdict=alert.verdict).exists():
        Skip.objects.get_or_create(alert=alert, analyst=user)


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
        raise Conflict("That second opinion is no longer needed.")
    review.answer = answer
    review.save()
    record_event(
        "alert.second_review", review.verdict.alert.subject, actor=actor.username, verdict=answer
    )
