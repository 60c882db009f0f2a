"""A made-up shop's days, with a clock that a test moves."""

from datetime import timedelta

from reviewqueue.pipeline import runs
from tests.support.payments import START


def day(number):
    return START + timedelta(days=number)


def unlabelled(rows):
    return [row | {"label": None} for row in rows]


def chargebacks(rows, *, delays, until, dated=True):
    """For the frauds among `learnable` rows, those that have come by a day."""
    frauds = [row for row in rows if row["label"] == "fraud"]
    due = [
        (row["id"], START.fromisoformat(row["occurred_at"]) + timedelta(delays[n % len(delays)]))
        for n, row in enumerate(frauds)
    ]
    return [
        {"id": id, "label": "fraud", "source": "chargeback"}
        | ({"labelled_at": at.isoformat()} if dated else {})
        for id, at in due
        if at <= day(until)
    ]


def review(api, rows, most=1000):
    """Give the open alerts their true verdicts, from the top."""
    truth = {row["id"]: row["label"] for row in rows}
    alerts = api.get("alerts", limit=most)["results"]
    for alert in alerts:
        api.decide(alert["id"], truth[alert["transaction"]["id"]])
    return len(alerts)


def run_schedule():
    """Whether it trained."""
    runs.start_scheduled_training()
    if run := runs.unfinished_runs().first():
        runs.train_for_run(run.pk)
    return bool(run)
