"""Time the dashboards and previews over two million simulated payments that keep changing."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial

import numpy as np
from django.db import connection
from django.utils import timezone
from scipy.special import expit

from benchmarks import serving
from benchmarks.backlog import ACTOR, AT_ONCE, insert_payments, session_for
from benchmarks.results import Result
from reviewqueue.accounts.keys import create_api_key
from reviewqueue.accounts.models import User
from reviewqueue.accounts.users import create_user
from reviewqueue.alerts.flagging import decide
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.spot_checks import draw_spot_checks, earn_spot_checks, store_sample
from reviewqueue.alerts.verdicts import MOST_AT_ONCE, VerdictInput, record_verdicts
from reviewqueue.cli.preparation import prepare_database
from reviewqueue.database.chunks import chunked
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.ingest.formats.files import bytes_source
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.ingest import BatchMetadata, ingest, read_layout
from reviewqueue.pipeline.training import train_version
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import apply_policy, propose_change
from reviewqueue.registry.scores import store_scores
from reviewqueue.transactions.labels import NewLabel, append_labels
from reviewqueue.transactions.models import Batch, Transaction
from reviewqueue.transactions.organisation import change_organisation
from scoring.models.candidates import LOGISTIC

PAYMENTS, HISTORY, DAYS, COMPLETE_AFTER = 2_000_000, 2_000, 180, 30
REQUESTS, TARGET_MS = 40, 300
COSTS = "review_cost=4&false_alarm_cost=2&fraud_fee=20&loss_rate=0.8&daily_capacity=150"
PAGES = {
    "Precision and recall": "/dashboard",
    "The same, by period and category": "/dashboard?start=2000-01-01&category=channel%3Dweb",
    "By score": "/dashboard/scores",
    "Over time": "/dashboard/time",
    "Money": "/dashboard/money",
    "A figure's drill-down": "/dashboard/payments?flagged=False&label=legitimate",
    "Backtest against live performance": "/policies",
    "Preview page, by score": f"/threshold?{COSTS}",
    "Preview page, by saving": f"/threshold?{COSTS}&rule=saving",
    "The same, at a target recall": f"/threshold?{COSTS}&rule=saving&objective=recall&target=0.5",
}
CALLS = {
    "metrics": None,
    "policies/preview": {"rule": "score", "objective": "f1", "review_cost": 5},
}


def measure() -> Iterator[Result]:
    prepare_database()
    if not Transaction.objects.exists():
        _fill()
    admin, random = User.objects.get(username="admin"), np.random.default_rng(7)
    with serving.server() as address:
        browser = serving.Browser(address, session_for(admin), create_api_key(admin, actor=ACTOR))
        work: dict[str, Callable[[], object]] = {
            **{name: partial(browser.visit, path) for name, path in PAGES.items()},
            **{f"API `{path}`": partial(browser.call, path, body) for path, body in CALLS.items()},
        }
        for name, request in work.items():
            first, times = serving.milliseconds(request), []
            for _ in range(REQUESTS):
                _change_the_data(browser, random)
                times.append(serving.milliseconds(request))
            yield serving.latency(
                f"{name}: 95th percentile", times, TARGET_MS, f"; first {first:,.0f} ms"
            )


def _change_the_data(browser: serving.Browser, random: np.random.Generator) -> None:
    """So that no request is answered from what the one before it worked out."""
    rows = _rows(20, random, age=timedelta())
    batch = browser.call("batches", {"transactions": [row | {"label": None} for row in rows]})
    browser.call(f"alerts/{browser.call('alerts/next', {})['id']}/verdict", {"verdict": "fraud"})
    while browser.call(f"batches/{batch['id']}")["status"] != "done":
        time.sleep(0.05)


def _rows(count: int, random: np.random.Generator, age: timedelta) -> list[dict[str, object]]:
    is_fraud = random.random(count) < 0.1
    return [
        {
            "id": uuid.uuid4().hex,
            "occurred_at": (timezone.now() - age - timedelta(seconds=number)).isoformat(),
            "amount": "50.00",
            "label": bool(fraud),
            "attributes": {"risk": random.normal(2.0 * fraud)},
        }
        for number, fraud in enumerate(is_fraud)
    ]


def _fill() -> None:
    """A small real model scores what arrives while timing. The rest have simulated scores."""
    random, admin = np.random.default_rng(7), create_user("admin", "admin", actor=ACTOR)
    history = bytes_source(
        "history.json", json.dumps(_rows(HISTORY, random, timedelta(days=DAYS))).encode()
    )
    ingest(read_layout(history, Mapping()), BatchMetadata("Simulated", True, ACTOR))
    policy = activate(train_version(actor=ACTOR, candidates=[LOGISTIC]), actor=ACTOR)
    batch = Batch.objects.create(name="Simulated", is_history=False, sent_by=ACTOR, is_stored=True)
    for first in range(0, PAYMENTS, AT_ONCE):
        if first % (PAYMENTS // 4) == 0:
            rule = "saving" if first >= PAYMENTS // 2 else "score"
            present, proposal = propose_change({"rule": rule})
            policy = apply_policy(proposal, replacing=present, reason="Simulated", actor=ACTOR)
        with pipeline_transaction():
            ids = insert_payments(batch, range(first, first + AT_ONCE), PAYMENTS, DAYS, random)
            _work(ids, policy, admin, random)
    change_organisation(outcomes_complete_after_days=COMPLETE_AFTER, actor=ACTOR)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def _work(ids: list[int], policy: Policy, analyst: User, random: np.random.Generator) -> None:
    """Score and decide them, decide nine alerts in ten, and charge back the other frauds."""
    probabilities = expit(random.normal(-8.5, 2.8, len(ids)))
    scores = dict(zip(ids, probabilities.tolist(), strict=True))
    frauds = set(np.compress(random.random(len(ids)) < probabilities, ids).tolist())
    store_scores(policy.version, scores)
    if allowance := earn_spot_checks(ids, len(decide(scores, {}, policy).candidates)):
        store_sample(draw_spot_checks(allowance), {})

    alerts = Alert.objects.filter(transaction__gte=ids[0]).values_list("pk", "transaction")
    decided = [each for each in alerts if random.random() < 0.9]
    for answer in ("fraud", "legitimate"):
        chosen = [pk for pk, payment in decided if (payment in frauds) == (answer == "fraud")]
        for some in chunked(chosen, MOST_AT_ONCE):
            record_verdicts(dict.fromkeys(some), VerdictInput(answer), actor=analyst)
    passed = Transaction.objects.filter(pk__in=frauds - {payment for _, payment in decided})
    append_labels(
        [
            NewLabel(id, "fraud", "chargeback", min(at + timedelta(days=20), timezone.now()))
            for id, at in passed.values_list("external_id", "occurred_at")
        ],
        are_late=True,
    )
