"""The simulated chargebacks. They come within days, so that recent outcomes are complete."""

from datetime import datetime, timedelta
from random import Random

from reviewqueue.alerts.models import Alert, Answer
from reviewqueue.demo.simulation import Row

SHORTEST_DAYS, USUAL_DAYS, LONGEST_DAYS = 1, 2, 5
FRAUD, NOT_RECEIVED = "10.4 Other fraud, card absent", "13.1 Item not received"
NOT_RECEIVED_SHARE = 0.002


def possible_chargebacks(payments: list[Row], *, seed: int) -> list[Row]:
    """Those that would come if no payment were stopped."""
    random, rows = Random(seed), []
    for payment in payments:
        is_fraud = payment["label"] == "fraud"
        if is_fraud or (payment["status"] == "authorised" and random.random() < NOT_RECEIVED_SHARE):
            delay = timedelta(days=random.triangular(SHORTEST_DAYS, LONGEST_DAYS, USUAL_DAYS))
            at = datetime.fromisoformat(payment["occurred_at"]) + delay
            rows.append(
                {
                    "id": payment["id"],
                    "reason": FRAUD if is_fraud else NOT_RECEIVED,
                    "source": "chargeback",
                    "labelled_at": at.isoformat(timespec="seconds"),
                }
            )
    return rows


def that_come(chargebacks: list[Row]) -> list[Row]:
    """A payment that is held or rejected brings none. A check holds nothing until its verdict."""
    stopped = set(
        Alert.objects.exclude(verdict__answer=Answer.LEGITIMATE)
        .exclude(is_spot_check=True, verdict=None)
        .values_list("transaction__external_id", flat=True)
    )
    return [row for row in chargebacks if row["id"] not in stopped]
