"""What happens in each simulated shop, and what it costs."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

# A Monday. Days are counted from it, so those of the history are negative.
GO_LIVE = datetime(2026, 3, 2, tzinfo=UTC)
HISTORY_WEEKS, LIVE_WEEKS = 26, 18

REVIEW_COST, HELD_GOOD_COST, FRAUD_FEE, MARGIN = 4, 2, 15, 0.3
REVIEWS_A_WEEKDAY, ANALYST_ERROR, EXPIRY_DAYS = 28, 0.05, 3
DAILY_CAPACITY = REVIEWS_A_WEEKDAY * 5 // 7


@dataclass(frozen=True)
class Kind:
    """How some orders differ from ordinary ones. What a trait's shares leave over is ordinary."""

    name: str
    a_day: float
    median_amount: float
    traits: dict[str, dict[str, float]] = field(default_factory=dict)
    # Live weeks, counted from 1. With no first week it runs through the history too.
    first_week: int | None = None
    last_week: int = LIVE_WEEKS
    new_accounts: float = 0.0
    # On an existing account, the shares that use another device and address, and another card.
    new_devices: float = 0.1
    new_cards: float = 0.05
    at_night: float = 0.0
    # The mean number of orders that come from one device within minutes.
    burst: float = 1.0
    # The share that use the device of a recent order of the kind, and often its card or email.
    reuse: float = 0.0


@dataclass(frozen=True)
class Plan:
    orders_a_day: int
    median_delay_days: float
    old_frauds: tuple[Kind, ...]
    new_frauds: tuple[Kind, ...]
    promotions: tuple[Kind, ...]
    reviews_a_weekday: int = REVIEWS_A_WEEKDAY
    # Chargebacks on orders from the seventh live week on take this many times as long.
    later_delays: float = 1


OLD_FRAUDS = (
    Kind(
        "stolen cards",
        a_day=2.7,
        median_amount=210,
        traits={
            "category": {"electronics": 0.6, "jewellery": 0.25},
            "shipping": {"express": 0.75},
            "billing_matches": {"no": 0.8},
            "ip_country": {"abroad": 0.55},
            "cvv_check": {"failed": 0.2},
            "email_domain": {"disposable": 0.35},
            "channel": {"web": 0.7},
        },
        new_accounts=0.9,
        new_devices=1,
        new_cards=1,
        at_night=0.25,
        burst=1.2,
        reuse=0.2,
    ),
    Kind(
        "account takeover",
        a_day=1.8,
        median_amount=180,
        traits={
            "category": {"electronics": 0.45, "jewellery": 0.2, "clothing": 0.15},
            "shipping": {"express": 0.7},
            "billing_matches": {"no": 0.85},
            "ip_country": {"abroad": 0.65},
            "channel": {"web": 0.7},
        },
        new_devices=0.95,
        at_night=0.5,
        burst=1.3,
        reuse=0.2,
    ),
    Kind(
        "card testing",
        a_day=1.5,
        median_amount=6,
        traits={
            "category": {"games": 0.7},
            "cvv_check": {"failed": 0.45},
            "ip_country": {"abroad": 0.5},
            "email_domain": {"disposable": 0.5},
            "channel": {"web": 0.9},
        },
        new_accounts=1,
        at_night=0.4,
        burst=4,
        reuse=0.1,
    ),
)

USUAL = Plan(
    orders_a_day=600,
    median_delay_days=25,
    old_frauds=OLD_FRAUDS,
    new_frauds=(
        Kind(
            "gift cards in the app",
            a_day=3,
            median_amount=120,
            traits={
                "category": {"gift cards": 0.95},
                "channel": {"app": 0.92},
                "payment_method": {"wallet": 0.7},
            },
            first_week=3,
            new_accounts=0.92,
            new_devices=1,
            new_cards=1,
            reuse=0.2,
        ),
        Kind(
            "phone orders for pickup",
            a_day=3,
            median_amount=160,
            traits={
                "category": {"sports": 0.6, "home": 0.3},
                "channel": {"phone": 0.9},
                "shipping": {"pickup": 0.92},
            },
            first_week=10,
            new_devices=0.85,
            new_cards=0.85,
            reuse=0.2,
        ),
    ),
    promotions=(
        Kind(
            "beauty offer for new customers",
            a_day=20,
            median_amount=70,
            traits={
                "category": {"beauty": 0.95},
                "channel": {"app": 0.85},
                "payment_method": {"debit": 0.6},
            },
            first_week=6,
            last_week=10,
            new_accounts=0.9,
        ),
        Kind(
            "electronics sale",
            a_day=15,
            median_amount=190,
            traits={
                "category": {"electronics": 0.95},
                "channel": {"app": 0.7},
                "payment_method": {"wallet": 0.7},
            },
            first_week=13,
            last_week=17,
            new_accounts=0.2,
        ),
    ),
)

# A check on tuning to the usual shop: fewer orders, slower chargebacks, other new frauds, and a
# promotion that looks like an old fraud.
OTHER = replace(
    USUAL,
    orders_a_day=400,
    median_delay_days=40,
    old_frauds=tuple(replace(each, a_day=each.a_day * 2 / 3) for each in OLD_FRAUDS),
    new_frauds=(
        Kind(
            "a ring with prepaid cards",
            a_day=2,
            median_amount=140,
            traits={"payment_method": {"prepaid": 0.9}, "category": {"clothing": 0.85}},
            first_week=2,
            new_accounts=0.6,
            new_devices=1,
            new_cards=1,
            burst=1.5,
            reuse=0.6,
        ),
        Kind(
            "costly games at night",
            a_day=4,
            median_amount=130,
            traits={"category": {"games": 0.9}, "channel": {"app": 0.8}},
            first_week=8,
            new_devices=0.7,
            at_night=0.8,
        ),
    ),
    promotions=(
        Kind(
            "express sale",
            a_day=10,
            median_amount=190,
            traits={"category": {"electronics": 0.95}, "shipping": {"express": 0.85}},
            first_week=5,
            last_week=10,
            new_accounts=0.2,
        ),
    ),
)

SHOPS = {
    "new-fraud": USUAL,
    "nothing-new": replace(USUAL, new_frauds=()),
    "other": OTHER,
    "backlog": replace(USUAL, reviews_a_weekday=14, later_delays=1.6),
}
