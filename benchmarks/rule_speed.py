"""Time `/score` with and without fifty rules, and backtests, over 90 days of simulated payments."""

import time
import uuid
from collections.abc import Iterator
from functools import partial

import numpy as np
from django.utils import timezone

from benchmarks import serving
from benchmarks.backlog import ACTOR, CUSTOMERS, ENTITIES, session_for
from benchmarks.dashboards import fill
from benchmarks.results import Result
from reviewqueue.accounts.keys import create_api_key
from reviewqueue.accounts.models import User
from reviewqueue.cli.preparation import prepare_database
from reviewqueue.pipeline.rollups import refresh_rollups
from reviewqueue.policy.models import NamedList, Rule
from reviewqueue.policy.rules.changes import add_rule
from reviewqueue.policy.rules.lists import NewEntry, add_entries, add_list
from reviewqueue.policy.rules.parsing import parse_rule
from reviewqueue.transactions.models import Transaction

DAYS, ENTRIES, ROUNDS, REQUESTS = 89, 100_000, 8, 60
TARGET_MS, TARGET_SECONDS = 3, 10
# Each comes five times, with other numbers and periods. A payment seldom meets one.
RULES = (
    "count(device, {n}h) >= 9 and amount > 100",
    "distinct(card, ip, {n}d) > 25",
    "sum(card, {n}d) > 90000",
    "declined(ip, {n}h) >= 3 or count(email, {n}m) > 8",
    'email in list("emails") and amount > {n}',
    'card in list("cards") or device in list("devices") and score > {n}%',
    'channel != attribute_{n} and channel in ["phone", "post"]',
    'email ends with "@{n}.example" and not (amount < 50)',
    "amount > {n}000 and score >= 50% and hour < 6",
    'attribute_{n} is missing and currency != "USD"',
)
BACKTESTS = (
    "amount > 500",
    'channel == "app" and email in list("emails")',
    "count(device, 1h) >= 2 and amount > 100",
    "distinct(card, ip, 24h) > 5 or sum(card, 7d) > 2000",
    'distinct(card, merchant, 1h) > 20 and channel != "web"',
)


def measure(payments: int) -> Iterator[Result]:
    prepare_database()
    if not Transaction.objects.exists():
        fill(payments, DAYS, ENTITIES)
    admin = User.objects.get(username="admin")
    if not NamedList.objects.exists():
        _add_rules(admin)
    refresh_rollups()
    with serving.server() as address:
        browser = serving.Browser(address, session_for(admin), create_api_key(admin, actor=ACTOR))
        without, under = _checkout(browser)
        note = f"median {under:.1f} ms against {without:.1f}, or {under / without:.2f} times"
        added = under - without
        yield Result(
            "Fifty rules add to `/score`",
            f"{added:.1f} ms",
            f"{TARGET_MS} ms",
            note,
            added < TARGET_MS,
        )
        yield _backtest(browser, BACKTESTS[0], " beside those fifty")
        Rule.objects.update(expires_at=timezone.now())
        yield from (_backtest(browser, when) for when in BACKTESTS)


def _backtest(browser: serving.Browser, when: str, beside: str = "") -> Result:
    started = time.perf_counter()
    found = browser.call("rules/preview", {"when": when, "action": "block"})
    seconds = time.perf_counter() - started
    return Result(
        f"Backtest of `{when}`{beside}",
        f"{seconds:.1f} s",
        f"{TARGET_SECONDS} s",
        f"{found['matches']:,} of {found['payments']:,} met it",
        seconds < TARGET_SECONDS,
    )


def _add_rules(admin: User) -> None:
    for entity in ("email", "card", "device"):
        # One customer in a hundred is on the list of emails.
        listed = [f"e{each}" for each in range(0, CUSTOMERS, 100)] * (entity == "email")
        texts = listed + [uuid.uuid4().hex[:20] for _ in range(ENTRIES - len(listed))]
        add_entries(
            add_list(f"{entity}s", entity, actor=ACTOR), list(map(NewEntry, texts)), actor=ACTOR
        )
    for number, text in enumerate(each.format(n=n) for each in RULES for n in range(1, 6)):
        add_rule(f"Timed {number}", "review", parse_rule(text), owner=admin, actor=ACTOR)


def _checkout(browser: serving.Browser) -> tuple[float, float]:
    """The median time with no rule and with fifty. They take turns, as machines drift."""
    random, times = np.random.default_rng(), (list[float](), list[float]())
    for turn in range(2 * ROUNDS):
        Rule.objects.update(expires_at=timezone.now())
        if turn % 2:
            Rule.objects.filter(name__startswith="Timed").update(expires_at=None)
        requests = (partial(browser.call, "score", _payment(random)) for _ in range(REQUESTS))
        times[turn % 2].extend(map(serving.milliseconds, requests))
    return float(np.median(times[0])), float(np.median(times[1]))


def _payment(random: np.random.Generator) -> dict[str, object]:
    who = int(random.integers(CUSTOMERS))
    return {
        "id": uuid.uuid4().hex,
        "occurred_at": timezone.now().isoformat(),
        "amount": f"{random.lognormal(4, 1):.2f}",
        **{each: f"{each[0]}{who}" for each in ("customer", "device", "email", "address")},
        "card": f"tok_{who}",
        "ip": f"ip{who // 10}",
        "attributes": {f"attribute {each}": "value" for each in range(9)}
        | {"channel": "web", "risk": random.normal(-1)},
    }
