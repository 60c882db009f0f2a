"""A small simulated shop with its own scores, in which some kinds of payment can grow."""

from datetime import timedelta
from itertools import count

import numpy as np

from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.patterns.models import Pattern
from tests.support.payments import START

ATTACK = {"category": "gift cards", "channel": "app"}
PROMOTION = {"category": "toys", "channel": "phone", "amount": "300.00"}
TODAY = 27


class Shop:
    def __init__(self, api):
        self.api, self._random, self._numbers = api, np.random.default_rng(0), count()

    def payments(self, days, a_day=40, prefix="t", **fields):
        return [self._payment(day, prefix) | fields for day in days for _ in range(a_day)]

    def open(self, *, attack=3, promotion=0, capacity=20, **fields):
        """Four weeks of history, in the last of which these have begun."""
        week = range(TODAY - 6, TODAY)
        rows = self.payments(range(TODAY)) + self.payments(week, attack, **ATTACK | fields)
        self.api.send(rows + self.payments(week, promotion, **PROMOTION), history=True)
        policy = {"objective": "manual", "target": 0.5, "daily_capacity": capacity}
        self.api.post("policies", policy, 201)

    def day(self, day=TODAY, *, attack=3, promotion=0, more=(), **fields):
        rows = self.payments([day]) + self.payments([day], attack, "attack", **ATTACK | fields)
        return self.api.send([*rows, *self.payments([day], promotion, "promo", **PROMOTION), *more])

    def review(self):
        for alert in checks().filter(status="open"):
            is_fraud = alert.transaction.external_id.startswith("attack")
            self.api.decide(alert.pk, "fraud" if is_fraud else "legitimate")

    def _payment(self, day, prefix):
        number, random = next(self._numbers), self._random
        return {
            "id": f"{prefix}-{number}",
            "occurred_at": (START + timedelta(days=day + random.random() * 0.99)).isoformat(),
            "amount": f"{random.lognormal(4, 0.5):.2f}",
            "customer": f"c{number}",
            "score": round(random.random() / 10, 4),
            "category": str(random.choice(["books", "toys", "gift cards"], p=[0.6, 0.35, 0.05])),
            "channel": str(random.choice(["web", "app", "phone"], p=[0.75, 0.15, 0.1])),
        }


def checks():
    return Alert.objects.filter(pattern_check__isnull=False).order_by("pk")


def checked():
    """The kind of each payment that has been checked."""
    return [each.transaction.external_id.partition("-")[0] for each in checks()]


def attack_pattern():
    (found,) = (each for each in Pattern.objects.all() if "gift cards" in str(each.conditions))
    return found
