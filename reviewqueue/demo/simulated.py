"""Filling the demo with a simulated shop and its simulated team's earlier work."""

import csv
import io
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from reviewqueue.accounts.roles import Role
from reviewqueue.accounts.users import create_user
from reviewqueue.alerts.claims import alerts_in_full
from reviewqueue.alerts.desk import change_desk
from reviewqueue.alerts.models import Alert, Answer, SecondReview, Verdict
from reviewqueue.alerts.verdicts import Judgement, record_verdict
from reviewqueue.demo.simulation import Row, Shop
from reviewqueue.demo.visitors import DEMO
from reviewqueue.events.models import Event
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.ingest import Consignment, ingest
from reviewqueue.pipeline.outcomes import record_outcomes
from reviewqueue.pipeline.training import train_version
from reviewqueue.policy.policies import apply_policy, propose_change
from reviewqueue.progress import Progress
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.reading.csv_reader import read_csv
from reviewqueue.transactions.reading.files import bytes_source
from reviewqueue.transactions.reading.layouts import payment_layout
from reviewqueue.transactions.reading.mappings import Mapping
from reviewqueue.transactions.reading.table import Table
from scoring.candidates import BOOSTING, LOGISTIC

SEED = 1
HISTORY_DAYS, LIVE_DAYS = 30, 12
# The team has not yet reached these last days' alerts.
OPEN_DAYS = 3
UNSURE_SHARE, MISTAKE_SHARE = 0.02, 0.04
SECOND_REVIEW_SHARE = 0.25
LATER_COSTS = {"review_cost": Decimal(4), "false_alarm_cost": Decimal(2), "daily_capacity": 25}
DISPUTES = 20
CHARGEBACK_DELAY_DAYS = (2, 14)


def fill_with_simulation(progress: Progress, await_scores: Callable[[], None]) -> None:
    progress("Simulating payments", 0, None)
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    live_from = today - timedelta(days=LIVE_DAYS)
    shop = Shop(live_from - timedelta(days=HISTORY_DAYS), seed=SEED)
    rows = shop.payments(HISTORY_DAYS + LIVE_DAYS)
    history = [row for row in rows if _time(row) < live_from]
    live = [row for row in rows if _time(row) >= live_from]

    _send(history, "Simulated history", progress, is_history=True)
    # The quick candidates, so that the demo is ready in time. The Models page can try the rest.
    activate(
        train_version(actor=DEMO, candidates=(BOOSTING, LOGISTIC), progress=progress), actor=DEMO
    )
    halves = live[: len(live) // 2], live[len(live) // 2 :]
    for name, half in zip(("earlier", "later"), halves, strict=True):
        if name == "later":
            present, proposal = propose_change(LATER_COSTS)
            apply_policy(proposal, replacing=present, reason="Simulated costs", actor=DEMO)
        _send([row | {"label": ""} for row in half], f"Simulated {name} payments", progress)
        await_scores()

    random = Random(SEED)
    truth = {row["id"]: row["label"] for row in live}
    change_desk(second_review_share=0, actor=DEMO)
    stopped = _play_verdicts(truth, today - timedelta(days=OPEN_DAYS), random, progress)
    _date_alerts_by_their_payments()
    change_desk(second_review_share=0.05, hours_allowed=60, actor=DEMO)
    let_through = [row for row in live if row["label"] == "fraud" and row["id"] not in stopped]
    good = random.sample([row for row in live if row["label"] != "fraud"], DISPUTES)
    chargebacks = _chargebacks(let_through, "10.4 Other fraud, card absent", today, random)
    if chargebacks := chargebacks + _chargebacks(good, "13.1 Item not received", today, random):
        record_outcomes(_table(chargebacks), actor=DEMO)


def _play_verdicts(
    truth: dict[str, str], until: datetime, random: Random, progress: Progress
) -> set[str]:
    """Decide the earlier alerts, not always rightly. Returns the payments that were stopped."""
    team = [create_user(f"simulated-analyst-{n}", Role.ANALYST, actor=DEMO) for n in (1, 2, 3)]
    earlier = alerts_in_full().filter(transaction__occurred_at__lt=until).order_by("transaction")
    stopped = set()

    def judge(alert: Alert) -> str:
        answer, luck = truth[alert.transaction.external_id], random.random()
        if luck < UNSURE_SHARE:
            return Answer.UNSURE
        is_fraud = (answer == Answer.FRAUD) != (luck < UNSURE_SHARE + MISTAKE_SHARE)
        return Answer.FRAUD if is_fraud else Answer.LEGITIMATE

    for done, alert in enumerate(earlier, start=1):
        first, second = random.sample(team, 2)
        verdict = record_verdict(alert, Judgement(judge(alert)), actor=first)
        if verdict.answer != Answer.UNSURE and random.random() < SECOND_REVIEW_SHARE:
            SecondReview.objects.create(verdict=verdict, analyst=second, answer=judge(alert))
        # Played in a moment, but dated as if the team had worked day by day.
        given_at = alert.transaction.occurred_at + timedelta(hours=random.uniform(0.2, 8))
        Verdict.objects.filter(pk=verdict.pk).update(
            given_at=given_at, seconds=random.lognormvariate(3, 0.6)
        )
        if verdict.answer != Answer.LEGITIMATE:
            stopped.add(alert.transaction.external_id)
        progress("Playing the team's verdicts", done, len(earlier))
    return stopped


def _date_alerts_by_their_payments() -> None:
    paid_at = Transaction.objects.filter(pk=OuterRef("transaction")).values("occurred_at")
    Alert.objects.update(raised_at=Subquery(paid_at))
    for alert in Alert.objects.select_related("verdict"):
        events = Event.objects.filter(subject=alert.subject)
        events.update(created_at=alert.verdict.given_at if alert.verdict else alert.raised_at)
        events.filter(action="alert.raised").update(created_at=alert.raised_at)


def _chargebacks(rows: list[Row], reason: str, today: datetime, random: Random) -> list[Row]:
    due = [
        (row, _time(row) + timedelta(days=random.uniform(*CHARGEBACK_DELAY_DAYS))) for row in rows
    ]
    return [
        {"id": row["id"], "reason": reason, "source": "chargeback", "labelled_at": at.isoformat()}
        for row, at in due
        if at < today
    ]


def _send(rows: list[Row], name: str, progress: Progress, *, is_history: bool = False) -> None:
    ingest(payment_layout(_table(rows), Mapping()), Consignment(name, is_history, DEMO), progress)


def _time(row: Row) -> datetime:
    return datetime.fromisoformat(row["occurred_at"])


def _table(rows: list[Row]) -> Table:
    # As CSV, so that the demo goes through the same checks as anyone's file.
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return read_csv(bytes_source("simulated", text.getvalue().encode()), ["id", "amount", "reason"])
