"""Simulated payments for an online shop: ordinary customers, a promotion, and kinds of fraud."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from random import Random

CUSTOMERS = 2_000
PAYMENTS_A_DAY = 300
HOME_COUNTRIES = {"US": 70, "CA": 12, "GB": 10, "DE": 8}
CHANNELS = {"web": 63, "app": 32, "phone": 5}
# Category: how often it is bought, and its usual amount.
CATEGORIES = {
    "groceries": (30, 38),
    "clothing": (22, 55),
    "digital": (18, 9),
    "home": (14, 70),
    "electronics": (8, 190),
    "travel": (5, 320),
    "gift cards": (3, 60),
}
HOURLY_TRAFFIC = (2, 1, 1, 1, 1, 2, 3, 5, 7, 8, 9, 9, 10, 9, 9, 9, 9, 10, 11, 12, 11, 9, 6, 4)

Row = dict[str, str]


@dataclass(frozen=True)
class Customer:
    number: int
    country: str
    spending: float
    joined: datetime
    card: str
    device: str


class Shop:
    """Makes rows in the product's own CSV layout, with the truth in `label`."""

    def __init__(self, start: datetime, *, seed: int) -> None:
        self._random = Random(seed)
        self._start = start
        self._count = 0
        self._customers = [
            self._new_customer(start - timedelta(days=self._random.expovariate(1 / 400)))
            for _ in range(CUSTOMERS)
        ]

    def payments(self, days: int, *, new_fraud_from: int, promotion_from: int) -> list[Row]:
        """Days are counted from the start, and no weekday differs from another."""
        rows: list[Row] = []
        for day in range(days):
            midnight = self._start + timedelta(days=day)
            for kind, daily in (
                (self._ordinary, PAYMENTS_A_DAY),
                (self._stolen_card, 1.3),
                (self._account_takeover, 1),
                (self._card_testing, 0.12),
                (self._disputed_own_purchase, 0.5),
                (self._phone_order, 6 if day >= new_fraud_from else 0),
                (self._promoted, 20 if day >= promotion_from else 0),
            ):
                # Rounding at random keeps a rare kind's daily rate.
                for _ in range(int(daily * self._random.uniform(0.8, 1.2) + self._random.random())):
                    rows += kind(midnight)
        rows += self._ring(self._start + timedelta(days=days - 2))
        rows.sort(key=lambda row: row["occurred_at"])
        return [{"id": f"pay-{number:06d}"} | row for number, row in enumerate(rows, start=1)]

    def _ordinary(self, midnight: datetime) -> list[Row]:
        at = self._shopping_time(midnight)
        if self._happens(0.1):
            self._customers.append(self._new_customer(at))
            return [self._payment(self._customers[-1], at)]
        row = self._payment(self._known_customer(at), at)
        if self._happens(0.01):
            row["status"] = "declined"
        return [row]

    def _promoted(self, midnight: datetime) -> list[Row]:
        """An honest offer to new customers, on electronics in the app. It looks like fraud."""
        at = self._shopping_time(midnight)
        return [self._payment(self._new_customer(at), at, category="electronics", channel="app")]

    def _stolen_card(self, midnight: datetime) -> list[Row]:
        """A fresh account buys resaleable goods with someone else's card, and may come back."""
        at = self._any_time(midnight)
        thief = self._new_customer(at - timedelta(days=self._random.expovariate(1 / 2)))
        rows = [
            self._payment(
                thief,
                at + timedelta(minutes=attempt * self._random.uniform(3, 40)),
                category=self._random.choice(("electronics", "gift cards", "travel", "clothing")),
                splurge=2.2,
                oddness={"abroad": 0.6, "cvv": 0.3, "address": 0.65, "elsewhere": 0.8},
            )
            | {"label": "fraud"}
            for attempt in range(self._random.randint(1, 3))
        ]
        if self._happens(0.5):
            later = at + timedelta(days=self._random.uniform(2, 6))
            rows.append(
                self._payment(replace(thief, card=self._card()), later) | {"label": "fraud"}
            )
        return rows

    def _account_takeover(self, midnight: datetime) -> list[Row]:
        """A customer's own account and card, used from a new device after a password reset."""
        at = self._any_time(midnight)
        intruder = replace(self._known_customer(at), device=self._device())
        return [
            self._payment(
                intruder,
                at + timedelta(minutes=attempt * self._random.uniform(2, 20)),
                category=self._random.choice(("electronics", "gift cards")),
                splurge=1.8,
                oddness={"abroad": 0.5, "device": 1, "reset": 0.7, "elsewhere": 0.75},
            )
            | {"label": "fraud"}
            for attempt in range(self._random.randint(1, 2))
        ]

    def _card_testing(self, midnight: datetime) -> list[Row]:
        """One machine tries many cards with tiny amounts."""
        at = self._any_time(midnight)
        bot = self._new_customer(at)
        return [
            self._payment(
                replace(bot, card=self._card()),
                at + timedelta(seconds=attempt * self._random.uniform(20, 25)),
                category="digital",
                splurge=0.15,
                oddness={"abroad": 0.8, "cvv": 0.55, "address": 0.8},
            )
            | {"label": "fraud"}
            for attempt in range(self._random.randint(5, 14))
        ]

    def _disputed_own_purchase(self, midnight: datetime) -> list[Row]:
        """Looks like any other payment, so no model can catch it."""
        at = self._shopping_time(midnight)
        return [self._payment(self._known_customer(at), at) | {"label": "fraud"}]

    def _phone_order(self, midnight: datetime) -> list[Row]:
        """The new fraud: home goods, by phone, on long-idle accounts that pass every check."""
        at = self._shopping_time(midnight)
        idle = self._new_customer(at - timedelta(days=self._random.uniform(200, 900)))
        order = self._payment(idle, at, category="home", channel="phone", splurge=1.3)
        return [order | {"label": "fraud"}]

    def _ring(self, midnight: datetime) -> list[Row]:
        """Within two days, new accounts on two devices. Neighbours in the list share a card."""
        devices, cards = [self._device() for _ in range(2)], [self._card() for _ in range(5)]
        rows = []
        for number in range(10):
            at = self._any_time(midnight + timedelta(days=number % 2))
            device, card = devices[number // 5], cards[number // 2]
            account = replace(self._new_customer(at), device=device, card=card)
            rows.append(self._payment(account, at, category="clothing") | {"label": "fraud"})
        return rows

    def _payment(
        self,
        customer: Customer,
        at: datetime,
        *,
        category: str | None = None,
        channel: str | None = None,
        splurge: float = 1,
        oddness: dict[str, float] | None = None,
    ) -> Row:
        # Good customers do each odd thing too, now and then.
        usual = {"abroad": 0.1, "cvv": 0.05, "address": 0.14, "elsewhere": 0.25, "reset": 0.06}
        probabilities = usual | {"device": 0.15} | (oddness or {})
        odd = {name: self._happens(probability) for name, probability in probabilities.items()}
        if category is None:
            weights = [weight for weight, _ in CATEGORIES.values()]
            (category,) = self._random.choices(list(CATEGORIES), weights)
        amount = CATEGORIES[category][1] * customer.spending * self._random.lognormvariate(0, 0.6)
        age = (at - customer.joined).days
        return {
            "occurred_at": at.isoformat(timespec="seconds"),
            "amount": f"{max(amount * splurge, 0.5):.2f}",
            "customer": f"customer-{customer.number}",
            "card": customer.card,
            "device": self._device() if odd["device"] and not oddness else customer.device,
            "email": f"customer-{customer.number}@example.com",
            "status": "authorised",
            "label": "legitimate",
            "Category": category,
            "Channel": channel or self._one_of(CHANNELS),
            "Card country": customer.country,
            "Paid from abroad": _yes(odd["abroad"]),
            "Security code": "failed" if odd["cvv"] else "passed",
            "Address check": "failed" if odd["address"] else "passed",
            "Ships to another address": _yes(odd["elsewhere"]),
            "New device": _yes(odd["device"] or age == 0),
            "Password reset this week": _yes(odd["reset"]),
            "Account age in days": str(age),
        }

    def _new_customer(self, joined: datetime) -> Customer:
        self._count += 1
        country = self._one_of(HOME_COUNTRIES)
        spending = self._random.lognormvariate(0, 0.35)
        return Customer(self._count, country, spending, joined, self._card(), self._device())

    def _known_customer(self, at: datetime) -> Customer:
        while (customer := self._random.choice(self._customers)).joined > at:
            pass
        return customer

    def _card(self) -> str:
        # No card network issues numbers that start with 9999.
        return f"9999{self._random.randint(10, 29)}{self._random.randrange(10**10):010d}"

    def _device(self) -> str:
        return f"device-{self._random.getrandbits(32):08x}"

    def _shopping_time(self, midnight: datetime) -> datetime:
        (hour,) = self._random.choices(range(24), HOURLY_TRAFFIC)
        return midnight + timedelta(hours=hour + self._random.random())

    def _any_time(self, midnight: datetime) -> datetime:
        return midnight + timedelta(hours=self._random.uniform(0, 22))

    def _one_of(self, weights: dict[str, int]) -> str:
        return self._random.choices(list(weights), list(weights.values()))[0]

    def _happens(self, probability: float) -> bool:
        return self._random.random() < probability


def _yes(value: bool) -> str:
    return "yes" if value else "no"
