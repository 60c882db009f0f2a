"""The simulated analysts, who work the queue as anyone would, and are not always right."""

from collections.abc import Collection
from datetime import timedelta
from random import Random

from time_machine import Traveller

from reviewqueue.accounts.roles import Role
from reviewqueue.accounts.users import create_user
from reviewqueue.alerts.claims import claim_next_alert
from reviewqueue.alerts.models import Alert, Answer
from reviewqueue.alerts.second_reviews import answer_second_review, claim_second_review
from reviewqueue.alerts.verdicts import VerdictInput, record_verdict
from reviewqueue.demo.visitors import DEMO

UNSURE_SHARE, MISTAKE_SHARE = 0.01, 0.04


class Analysts:
    def __init__(self, frauds: Collection[str], clock: Traveller, *, seed: int) -> None:
        self._frauds, self._clock, self._random = frauds, clock, Random(seed)
        self._users = [
            create_user(f"simulated-analyst-{n}", Role.ANALYST, actor=DEMO) for n in (1, 2, 3)
        ]

    def work(self) -> None:
        """Empty the queue, and then give the second opinions that are wanted."""
        while alert := claim_next_alert(user := self._random.choice(self._users)):
            record_verdict(alert, VerdictInput(self._judge(alert, "first")), actor=user)
            self._clock.shift(timedelta(minutes=self._random.uniform(1, 20)))
        for user in self._random.sample(self._users, len(self._users)):
            while review := claim_second_review(user):
                answer = self._judge(review.verdict.alert, "second")
                answer_second_review(review.pk, answer, actor=user)

    def _judge(self, alert: Alert, opinion: str) -> str:
        self._clock.shift(timedelta(seconds=min(self._random.lognormvariate(3.5, 0.6), 240)))
        payment = alert.transaction.external_id
        # Seeded by the payment, so that the product's random spot checks move no other answer.
        luck = Random(f"{payment} {opinion}").random()
        if luck < UNSURE_SHARE:
            return Answer.UNSURE
        is_fraud = (payment in self._frauds) != (luck < UNSURE_SHARE + MISTAKE_SHARE)
        return Answer.FRAUD if is_fraud else Answer.LEGITIMATE
