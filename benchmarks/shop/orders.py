"""The simulated orders, with the truth about each. They depend on the plan and the seed alone."""

import zlib

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.shop.plans import ANALYST_ERROR, GO_LIVE, HISTORY_WEEKS, LIVE_WEEKS, Kind, Plan

ORDINARY = "ordinary"
FIRST_DAY, END_DAY = -7 * HISTORY_WEEKS, 7 * LIVE_WEEKS
LONGEST_DELAY_DAYS, DELAY_SIGMA = 90, 0.65

# Each category's share of ordinary orders, and its median amount.
CATEGORIES = {
    "clothing": (0.28, 55),
    "home": (0.19, 60),
    "beauty": (0.13, 32),
    "electronics": (0.12, 120),
    "sports": (0.11, 60),
    "games": (0.09, 22),
    "gift cards": (0.04, 45),
    "jewellery": (0.04, 110),
}
# A customer mostly keeps to these.
HABITS = {
    "channel": {"web": 0.6, "app": 0.35, "phone": 0.05},
    "payment_method": {"credit": 0.5, "debit": 0.31, "wallet": 0.16, "prepaid": 0.03},
    "ip_country": {"home": 0.94, "abroad": 0.06},
    "billing_matches": {"yes": 0.88, "no": 0.12},
}
CHOICES = {
    "category": {name: share for name, (share, _) in CATEGORIES.items()},
    "shipping": {"standard": 0.72, "express": 0.18, "pickup": 0.1},
    "cvv_check": {"passed": 0.97, "failed": 0.03},
}
EMAIL_DOMAINS = {"free": 0.7, "provider": 0.17, "work": 0.11, "disposable": 0.02}
ORDERS_BY_HOUR = np.array(
    [2, 1, 1, 1, 1, 1, 2, 3, 5, 6, 7, 7, 8, 7, 7, 7, 7, 8, 9, 10, 10, 8, 6, 3]
)

ENTITIES = ["customer", "card", "device", "ip", "email"]
ATTRIBUTES = [*CHOICES, *HABITS, "email_domain", "account_age_days", "items"]
# All that a method is shown.
SENT = ["id", "occurred_at", "amount", *ENTITIES, *ATTRIBUTES]


def simulate(plan: Plan, seed: int) -> pd.DataFrame:
    """Orders by time, indexed by id: `SENT`, and the truth.

    That is `day`, `kind`, `is_fraud`, `chargeback_day` (if the fraud goes through) and
    `misjudged` (if it is reviewed).
    """
    a_day = plan.orders_a_day - sum(each.a_day for each in plan.old_frauds)
    rng = _stream(seed, ORDINARY)
    ordinary = _ordinary(a_day, rng)
    parts = [_finish(ordinary, ORDINARY, rng)]
    for kind in (*plan.old_frauds, *plan.new_frauds, *plan.promotions):
        rng = _stream(seed, kind.name)
        orders = _finish(_of_kind(kind, ordinary, rng), kind.name, rng)
        if kind not in plan.promotions:
            delay = rng.lognormal(np.log(plan.median_delay_days), DELAY_SIGMA, len(orders))
            delay *= np.where(orders["day"] < 42, 1, plan.later_delays)
            orders["chargeback_day"] = orders["day"] + delay.clip(max=LONGEST_DELAY_DAYS)
        parts.append(orders)
    orders = pd.concat(parts).query(f"{FIRST_DAY} <= day < {END_DAY}").sort_values("day")
    orders["is_fraud"] = orders["chargeback_day"].notna()
    orders["occurred_at"] = time_of(orders["day"])
    return orders.set_index(orders["id"].rename(None))


def time_of(days: pd.Series) -> pd.Series:
    return (GO_LIVE + pd.to_timedelta(days, unit="D")).dt.floor("s")


def _stream(seed: int, name: str) -> Generator:
    """One for each kind, so that leaving a kind out changes no other order."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def _ordinary(a_day: float, rng: Generator) -> pd.DataFrame:
    """Customers have joined and drifted away for years, so the mix of ages is steady."""
    since, repeats, retries = FIRST_DAY - 2_000, 5.5, 0.03
    count = round((END_DAY - since) * a_day / (1 + repeats) / (1 + retries))
    joined = rng.integers(since, END_DAY, count)
    returning = np.repeat(np.arange(count), rng.poisson(rng.gamma(0.7, repeats / 0.7, count)))
    who = np.concatenate([np.arange(count), returning])
    age = np.concatenate([np.zeros(count), np.ceil(rng.exponential(300, len(returning)))])
    # The two months before the history give its first frauds accounts to take over.
    kept = (joined[who] + age >= FIRST_DAY - 60) & (joined[who] + age < END_DAY)
    who, age, size = who[kept], age[kept], int(kept.sum())

    orders = pd.DataFrame({"day": joined[who] + age + _times_of_day(size, rng)})
    orders["account_age_days"] = age
    orders["email_domain"] = _draw(EMAIL_DOMAINS, count, rng)[who]
    for name in ENTITIES:
        orders[name] = _tokens(count, rng)[who]
    for name, share in {"card": 0.06, "device": 0.1, "ip": 0.3}.items():
        orders[name] = orders[name].mask(rng.random(size) < share, _tokens(size, rng))
    for name, shares in HABITS.items():
        usual = _draw(shares, count, rng)[who]
        orders[name] = np.where(rng.random(size) < 0.7, usual, _draw(shares, size, rng))
    for name, shares in CHOICES.items():
        orders[name] = _draw(shares, size, rng)
    medians = orders["category"].map({name: median for name, (_, median) in CATEGORIES.items()})
    orders["amount"] = medians * rng.lognormal(0, 0.4, count)[who] * rng.lognormal(0, 0.6, size)

    again = orders.sample(frac=retries, random_state=rng)
    again["day"] += rng.exponential(0.02, len(again))
    again["amount"] *= rng.lognormal(-0.3, 0.5, len(again))
    return pd.concat([orders, again]).sort_values("day", ignore_index=True)


def _of_kind(kind: Kind, ordinary: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Each starts as a copy of an ordinary order of the last weeks, and takes on some traits."""
    first = FIRST_DAY if kind.first_week is None else 7 * (kind.first_week - 1)
    days = np.arange(first, 7 * kind.last_week)
    days = np.repeat(days, rng.poisson(kind.a_day / kind.burst, len(days)))
    size = len(days)
    earlier = ordinary["day"].searchsorted(days - rng.uniform(1, 60, size))
    orders = ordinary.iloc[earlier].reset_index(drop=True)
    orders["account_age_days"] += days - np.floor(orders["day"])
    at_night = rng.random(size) < kind.at_night
    orders["day"] = days + np.where(at_night, rng.uniform(0, 0.25, size), _times_of_day(size, rng))

    is_new = rng.random(size) < kind.new_accounts
    # Some accounts are opened a few days before they are used.
    young = np.where(rng.random(size) < 0.75, 0, rng.geometric(0.2, size))
    orders["account_age_days"] = orders["account_age_days"].mask(is_new, young)
    elsewhere = is_new | (rng.random(size) < kind.new_devices)
    fresh = {
        "customer": is_new,
        "email": is_new,
        "card": is_new | (rng.random(size) < kind.new_cards),
        "device": elsewhere,
        "ip": elsewhere | (rng.random(size) < 0.3),
    }
    for name, rows in fresh.items():
        orders[name] = orders[name].mask(rows, _tokens(size, rng))
    for name, shares in kind.traits.items():
        drawn = _draw(shares | {"": 1 - sum(shares.values())}, size, rng)
        orders[name] = orders[name].mask(drawn != "", drawn)
    for row in np.flatnonzero(rng.random(size) < kind.reuse).tolist():
        source = rng.integers(max(row - 30, 0), max(row, 1))
        for name, share in {"device": 1, "ip": 0.6, "card": 0.4, "email": 0.3}.items():
            if rng.random() < share:
                orders.loc[row, name] = orders.loc[source, name]

    orders = orders.loc[orders.index.repeat(1 + rng.poisson(kind.burst - 1, size))]
    follows, size = orders.index.duplicated(), len(orders)
    orders = orders.reset_index(drop=True)
    orders["day"] += follows * rng.exponential(0.01, size)
    is_swapped = follows & (rng.random(size) < kind.new_accounts)
    orders["card"] = orders["card"].mask(is_swapped, _tokens(size, rng))
    orders["amount"] = rng.lognormal(np.log(kind.median_amount), 0.55, size)
    return orders


def _finish(orders: pd.DataFrame, kind: str, rng: Generator) -> pd.DataFrame:
    """What is drawn in the same way for every kind, so that none of it gives a kind away."""
    size = len(orders)
    # Mobile networks put strangers behind one address.
    shared = np.char.add("carrier-", rng.integers(0, 400, size).astype(str))
    return orders.assign(
        id=_tokens(size, rng),
        kind=kind,
        amount=orders["amount"].clip(lower=1).round(2),
        email=orders["email"] + "@example.com",
        ip=orders["ip"].mask(rng.random(size) < 0.15, shared),
        shipping=orders["shipping"].mask(orders["category"].isin(["games", "gift cards"]), "email"),
        account_age_days=orders["account_age_days"].astype(int),
        items=1 + rng.poisson(np.sqrt(orders["amount"]) / 8),
        misjudged=rng.random(size) < ANALYST_ERROR,
    )


def _draw(shares: dict[str, float], size: int, rng: Generator) -> NDArray[np.str_]:
    return rng.choice(list(shares), size, p=list(shares.values()))


def _times_of_day(size: int, rng: Generator) -> NDArray[np.float64]:
    return (rng.choice(24, size, p=ORDERS_BY_HOUR / ORDERS_BY_HOUR.sum()) + rng.random(size)) / 24


def _tokens(size: int, rng: Generator) -> NDArray[np.str_]:
    """Letters only, so that none is taken for a card number."""
    return rng.integers(ord("a"), ord("z") + 1, (size, 12), np.uint32).view("U12").ravel()
