"""A share of verdicts goes to a second analyst, who does not see the first answer."""

import random
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.claims import CLAIM_TIME, take_turn
from reviewqueue.alerts.models import AlertStatus, Answer, SecondReview, Skip, Verdict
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


def open_to(user: User) -> QuerySet[SecondReview]:
    """Unanswered ones on a standing verdict, of alerts that this user has had no hand in."""
    now, alert = timezone.now(), OuterRef("verdict__alert")
    return SecondReview.objects.filter(
        Q(analyst=None) | Q(analyst=user) | Q(held_until__lte=now),
        ~Exists(Verdict.objects.filter(alert=alert, analyst=user)),
        ~Exists(Skip.objects.filter(alert=alert, analyst=user)),
        answer="",
        verdict__alert__verdict=F("verdict"),
        verdict__given_at__range=(now - LAPSE, now - WAIT),
    )


@transaction.atomic
def claim_second_review(user: User) -> SecondReview | None:
    take_turn(user)
    review = open_to(user).order_by("pk").select_for_update(skip_locked=True, of=["self"]).first()
    if review:
        review.analyst, review.held_until = user, timezone.now() + CLAIM_TIME
        review.save()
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
