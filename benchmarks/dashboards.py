"""Time the dashboards and previews over a year of simulated payments that keep changing."""

import io
import json
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import partial
from operator import methodcaller

import numpy as np
import psutil
from django.core.management import call_command
from django.db import connection
from django.utils import timezone
from scipy.special import expit

from benchmarks import serving
from benchmarks.backlog import ACTOR, AT_ONCE, CUSTOMERS, ENTITIES, insert_payments, session_for
from benchmarks.processes import answering, held_bytes
from benchmarks.results import Result
from reviewqueue.accounts.keys import create_api_key
from reviewqueue.accounts.models import User
from reviewqueue.accounts.users import create_user
from reviewqueue.alerts.flagging import decide
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.alerts.rings.models import RingProgress
from reviewqueue.alerts.spot_checks import draw_spot_checks, earn_spot_checks, store_sample
from reviewqueue.alerts.verdicts import MOST_AT_ONCE, VerdictInput, record_verdicts
from reviewqueue.cli.preparation import prepare_database
from reviewqueue.database.chunks import chunked
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.statistics import analyse_outgrown_tables
from reviewqueue.ingest.formats.files import bytes_source
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.ingest import BatchMetadata, ingest, read_layout
from reviewqueue.pipeline.rollups import refresh_rollups
from reviewqueue.pipeline.training import train_version
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import apply_policy, propose_change
from reviewqueue.policy.rules.changes import add_rule
from reviewqueue.policy.rules.live import rules_met_by
from reviewqueue.policy.rules.parsing import parse_rule
from reviewqueue.registry.scores import store_scores
from reviewqueue.transactions.labels import NewLabel, append_labels
from reviewqueue.transactions.models import Batch, Label, Transaction
from reviewqueue.transactions.organisation import change_organisation
from scoring.models.candidates import LOGISTIC

HISTORY, DAYS, COMPLETE_AFTER, POLICIES = 2_000, 365, 90, 10
NEEDED_TO_FILL = ("payments_without_a_rate", "erased_payments")
REQUESTS, TARGET_MS, FIRST_TARGET_MS = 20, 300, 1_000
COSTS = "review_cost=4&false_alarm_cost=2&fraud_fee=20&loss_rate=0.8&daily_capacity=150"
THEN = timezone.now().date() - timedelta(40)
PAGES = {
    "Overview": "/overview",
    "Overview of a category": "/overview?category=channel%3Dweb",
    "Precision and recall": "/dashboard",
    "The same, at another threshold": "/dashboard?threshold=0.0123",
    "By score": "/dashboard/scores",
    "Over time": "/dashboard/time",
    "Over time, all days": "/dashboard/time?period=all",
    "Money": "/dashboard/money",
    "Breakdown": "/dashboard/breakdown?by=merchant",
    "Chargeback rate": "/dashboard/chargebacks",
    "Monthly report": "/dashboard/report",
    "The same, as it stood 40 days ago": f"/dashboard/report?month={THEN:%Y-%m}&as_of={THEN}",
    "A figure's drill-down": "/dashboard/payments?flagged=False&label=fraud",
    "Rules and their results": "/rules",
    "Backtest against live performance": "/policies",
    "Preview page, by score": f"/threshold?{COSTS}",
    "Preview page, by saving": f"/threshold?{COSTS}&rule=saving",
    "The same, at a target recall": f"/threshold?{COSTS}&rule=saving&objective=recall&target=0.5",
}
CALLS = {
    "metrics": None,
    "metrics?threshold=0.0123": None,
    "policies/preview": {"rule": "score", "objective": "f1", "review_cost": 5},
}


def measure(payments: int) -> Iterator[Result]:
    prepare_database()
    if not Transaction.objects.exists():
        fill(payments)
    started = time.perf_counter()
    refresh_rollups()
    yield Result("Bringing the rollups up to date", f"{time.perf_counter() - started:.0f} s")
    admin, random = User.objects.get(username="admin"), np.random.default_rng()
    credentials = session_for(admin), create_api_key(admin, actor=ACTOR)
    work: dict[str, Callable[[serving.Browser], object]] = {
        **{name: methodcaller("visit", path) for name, path in PAGES.items()},
        **{f"API `{path}`": methodcaller("call", path, body) for path, body in CALLS.items()},
    }
    after_restart, after_erasure = {}, {}
    for name, request in work.items():
        with serving.server(settle=4) as address:
            browser = serving.Browser(address, *credentials)
            after_restart[name], times = serving.milliseconds(partial(request, browser)), []
            for _ in range(REQUESTS):
                _change_the_data(browser, random)
                times.append(serving.milliseconds(partial(request, browser)))
            call_command("erase_customer", f"c{random.integers(CUSTOMERS)}", stdout=io.StringIO())
            after_erasure[name] = serving.milliseconds(partial(request, browser))
        yield serving.latency(f"{name}: 95th percentile", times, TARGET_MS)
    for when, firsts in (("a restart", after_restart), ("an erasure", after_erasure)):
        name = max(firsts, key=firsts.__getitem__)
        measured, target = f"{firsts[name]:,.0f} ms", f"{FIRST_TARGET_MS:,} ms"
        yield Result(
            f"Slowest first request after {when}",
            measured,
            target,
            name,
            firsts[name] < FIRST_TARGET_MS,
        )
    with serving.server() as address:
        browser = serving.Browser(address, *credentials)
        for request in 3 * [*work.values()]:
            request(browser)
        held = held_bytes(answering(psutil.Process()))
        yield Result("The server's memory after all of these", f"{held / 1e6:,.0f} MB")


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


def fill(payments: int, days: int = DAYS, entities: Sequence[str] = ENTITIES) -> None:
    """A small real model scores what arrives while timing. The rest have simulated scores."""
    random, admin = np.random.default_rng(7), create_user("admin", "admin", actor=ACTOR)
    history = bytes_source(
        "history.json", json.dumps(_rows(HISTORY, random, timedelta(days=days))).encode()
    )
    ingest(read_layout(history, Mapping()), BatchMetadata("Simulated", True, ACTOR))
    policy = activate(train_version(actor=ACTOR, candidates=[LOGISTIC]), actor=ACTOR)
    add_rule("Large", "review", parse_rule("amount > 900"), owner=admin, actor=ACTOR)
    batch = Batch.objects.create(name="Simulated", is_history=False, sent_by=ACTOR, is_stored=True)
    # Simulated customers are drawn at random, so holds would flag nearly all of them.
    change_review_settings(hold_after_fraud_days=None, pattern_check_share=0, actor=ACTOR)
    change_organisation(retrain_every_days=None, actor=ACTOR)
    # Building these afterwards takes a fraction of the time.
    indexes = [each for each in Transaction._meta.indexes if each.name not in NEEDED_TO_FILL]
    with connection.schema_editor() as editor:
        for index in indexes:
            editor.remove_index(Transaction, index)
    for first in range(0, payments, AT_ONCE):
        if first % (payments // POLICIES) == 0:
            cost = {"review_cost": Decimal(int(random.integers(6, 10)))}
            present, proposal = propose_change(cost)
            policy = apply_policy(proposal, replacing=present, reason="Simulated", actor=ACTOR)
        analyse_outgrown_tables()
        with pipeline_transaction():
            ids = insert_payments(
                batch, range(first, first + AT_ONCE), payments, days, random, entities
            )
            _work(ids, policy, admin, random)
    with connection.schema_editor() as editor:
        for index in indexes:
            editor.add_index(Transaction, index)
    # Rings have a benchmark of their own. A worker would be finding these while pages are timed.
    lasts = (each.objects.latest("pk").pk for each in (Transaction, Label))
    RingProgress.objects.create(pk=1, last_payment=next(lasts), last_label=next(lasts))
    change_organisation(outcomes_complete_after_days=COMPLETE_AFTER, actor=ACTOR)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def _work(ids: list[int], policy: Policy, analyst: User, random: np.random.Generator) -> None:
    """Score and decide them, decide nine alerts in ten, and charge back the other frauds."""
    probabilities = expit(random.normal(-8.5, 2.8, len(ids)))
    scores = dict(zip(ids, probabilities.tolist(), strict=True))
    frauds = set(np.compress(random.random(len(ids)) < probabilities, ids).tolist())
    store_scores(policy.version, scores)
    if allowance := earn_spot_checks(
        ids, len(decide(scores, {}, policy, rules_met_by(scores), {}).candidates)
    ):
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
            NewLabel(id, "fraud", "chargeback", came)
            for id, at in passed.values_list("external_id", "occurred_at")
            if (came := at + timedelta(min(random.lognormal(3.2, 0.65), 90))) < timezone.now()
        ],
        are_late=True,
    )
