"""Simulated payments with four entities, and an installation that holds 90 days of them."""

import shutil
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psycopg
from scipy.special import expit

from benchmarks.installation import Installation

DAYS, CUSTOMERS, BANKS = 90, 400_000, 300
FIELDS = ("id", "occurred_at", "amount", "customer", "card", "device", "ip")
RULES = (
    "count(device, 1h) >= 9 and amount > 100",
    "count(card, 10m) >= 8",
    "distinct(card, ip, 1d) > 25",
    "distinct(customer, device, 7d) > 6",
    "sum(customer, 1d) > 20000",
    "declined(ip, 1h) >= 3",
    "amount > 5000 and score >= 50%",
    'channel == "phone" and amount > 2000',
    'country in ["XX", "YY"]',
    "account_age < 1 and amount > 1500 and hour < 6",
)


def payments(rows: int, since: datetime, until: datetime, seed: int | None = None) -> pd.DataFrame:
    """In order of time, with a `label` and the time that it was known."""
    random = np.random.default_rng(seed)
    # Some customers come far more often than others, and a few banks issue most cards.
    who = (CUSTOMERS * random.random(rows) ** 2).astype(int)
    bank = 400_000 + (BANKS * (who * 0.618 % 1) ** 2).astype(int)
    seconds = np.sort(random.uniform(since.timestamp(), until.timestamp(), rows))
    times = pd.to_datetime((seconds * 1000).astype(np.int64), unit="ms", utc=True)
    amount, risk = random.lognormal(4, 1, rows), random.normal(0, 1, rows)
    is_strange, age = random.random(rows) < 0.03, random.integers(0, 2_000, rows)
    odds = -7.5 + 1.3 * risk + 3 * is_strange + 0.6 * np.log(amount / 55) + 3 * (who % 499 == 7)
    is_fraud = random.random(rows) < expit(odds)
    device = np.where(is_strange, random.integers(CUSTOMERS, 2 * CUSTOMERS, rows), who)
    known = times + pd.to_timedelta(random.integers(1, 20, rows), unit="D")
    prefix = uuid.uuid4().hex[:8]
    return pd.DataFrame(
        {
            "id": [f"{prefix}-{row}" for row in range(rows)],
            "occurred_at": _texts(times),
            "amount": [f"{each:.2f}" for each in amount],
            "customer": [f"c{each}" for each in who],
            "card": _card_numbers(bank * 10**9 + who),
            "device": [f"d{each}" for each in device],
            "ip": [f"81.{each >> 19}.{each >> 11 & 255}.{each >> 3 & 255}" for each in device],
            "channel": random.choice(["web", "app", "phone"], rows, p=[0.6, 0.35, 0.05]),
            "country": random.choice(["US", "GB", "DE", "FR", "BR"], rows),
            "basket_size": random.integers(1, 9, rows),
            "account_age": age,
            "risk": risk.round(3),
            "label": np.where(is_fraud & (known < until), "fraud", "legitimate"),
            "labelled_at": np.where(is_fraud & (known < until), _texts(known), ""),
        }
    )


def live_payments(rows: int, days_ago: float = 0, minutes: int = 1) -> pd.DataFrame:
    until = datetime.now(UTC) - timedelta(days_ago)
    made = payments(rows, until - timedelta(minutes=minutes), until)
    return made.drop(columns=["label", "labelled_at"])


def as_bodies(rows: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {name: row.pop(name) for name in FIELDS} | {"attributes": row}
        for row in rows.to_dict("records")
    ]


def installations(
    folder: Path, release: Path, url: str, stored: int
) -> tuple[Installation, Installation]:
    """This code's and the earlier release's. Ours is a copy, so both have one model and history."""
    name = urlsplit(url).path.strip("/")
    own_url = url and urlsplit(url)._replace(path=f"/{name}_upgraded").geturl()
    settings = {"REQUESTS_A_MINUTE": str(10**6)}
    earlier = Installation(folder / "earlier", release, DATABASE_URL=url, **settings)
    this = Installation(folder / "this", DATABASE_URL=own_url, **settings)
    if not earlier.data.exists():
        now = datetime.now(UTC)
        history = payments(stored, now - timedelta(DAYS), now, seed=1)
        earlier.load("import_transactions", history, "--history")
        earlier.run("train", "--activate")
    if not this.data.exists():
        shutil.copytree(earlier.data, this.data)
        if url:
            with psycopg.connect(url, autocommit=True) as server:
                server.execute(f'CREATE DATABASE "{name}_upgraded" TEMPLATE "{name}"')
        # Any import upgrades it, and then waits for the rollups.
        this.load("import_transactions", live_payments(10))
        # As in a shop that has been running, the worker has no history left to go through.
        this.shell("from reviewqueue.transactions.linking import finish_linking as go; go()")
        this.shell("from reviewqueue.alerts.rings.refreshing import refresh_rings as go; go()")
        for backup in this.data.glob("before-upgrade-*"):
            shutil.rmtree(backup)
    for each in (url, own_url) if url else ():
        # With autovacuum off, 0.2.0 has no statistics and is eight times as slow.
        with psycopg.connect(each, autocommit=True) as server:
            server.execute("ANALYZE")
    return this, earlier


def _texts(times: pd.DatetimeIndex) -> Any:
    return np.datetime_as_string(times.tz_localize(None).to_numpy(), "ms", "UTC")


def _card_numbers(bodies: Any) -> Any:
    """Each with its check digit."""
    digits = bodies[:, None] // 10 ** np.arange(15) % 10
    digits[:, ::2] *= 2
    return (bodies * 10 + -(digits // 10 + digits % 10).sum(axis=1) % 10).astype(str)
