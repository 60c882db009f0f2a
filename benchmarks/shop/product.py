"""The product as a method: a scratch installation in this process, used through its API.

It runs against release 0.2.0 too, so it may import only what both have. Set Django up first.
"""

import io
import json
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, redirect_stderr
from datetime import timedelta
from decimal import Decimal
from importlib import import_module
from typing import Any
from urllib.parse import urlencode

import pandas as pd
import time_machine
from celery import current_app
from django.core.management import call_command
from django.test import Client

from benchmarks.shop import plans
from benchmarks.shop.orders import LONGEST_DELAY_DAYS
from reviewqueue.accounts.keys import create_api_key
from reviewqueue.accounts.users import create_user
from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.cli.preparation import prepare_database
from reviewqueue.jobs.dispatch import due_jobs
from reviewqueue.pipeline import runs
from reviewqueue.pipeline.thresholds import enter_costs
from reviewqueue.policy.policies import active_policy
from reviewqueue.worker.inline import finish_present_jobs

ACTOR = "the benchmark"
HISTORY_ROWS_A_BATCH, EVENTS_A_PAGE = 50_000, 1_000


class Product:
    """Left to itself: its own schedule retrains it, and its own checks promote the versions."""

    def __init__(self, retrain_every_days: int) -> None:
        self._every = retrain_every_days
        self._clock = time_machine.travel(plans.GO_LIVE, tick=False).start()
        self._trainings: list[dict[str, object]] = []
        self._query: dict[str, object] = {"limit": EVENTS_A_PAGE}
        self.answers: list[dict[str, Any]] = []
        self.rejected_unreviewed = set[str]()
        prepare_database()
        self._keys = {
            role: create_api_key(create_user(role, role, actor=ACTOR), actor=ACTOR)
            for role in ("integration", "analyst", "admin")
        }
        self._client = Client(headers={"host": "localhost"})

    def set_clock(self, day: float) -> None:
        self._clock.move_to(plans.GO_LIVE + timedelta(days=day))

    def start(self, history: pd.DataFrame, chargebacks: pd.DataFrame) -> None:
        costs = {
            "review_cost": Decimal(plans.REVIEW_COST),
            "false_alarm_cost": Decimal(plans.HELD_GOOD_COST),
            "fraud_fee": Decimal(plans.FRAUD_FEE),
            "daily_capacity": plans.DAILY_CAPACITY,
        }
        enter_costs(costs, actor=ACTOR)
        self._configure(expire_after_hours=24 * plans.EXPIRY_DAYS, when_expired="approve")
        for first in range(0, len(history), HISTORY_ROWS_A_BATCH):
            self._send("batches?history=true", history.iloc[first : first + HISTORY_ROWS_A_BATCH])
        self.report(chargebacks)
        self._train_by_hand(0)

    def screen(self, orders: pd.DataFrame) -> pd.DataFrame:
        self._send("batches", orders)
        first = {each["id"]: each for each in self._decisions() if each["sequence"] == 1}
        if waiting := set(orders.index) - first.keys():
            raise SystemExit(f"{len(waiting)} orders of a batch got no decision.")
        answers = pd.DataFrame([first[id] for id in orders.index], orders.index)
        held, declined = (answers["decision"] == each for each in ("hold", "reject"))
        return answers[["score"]].assign(held=held, declined=declined, version=_live_version())

    def expire(self) -> None:
        expire_alerts()
        list(self._decisions())

    def review_next(self, says_fraud: Callable[[str], bool]) -> bool:
        claim = self._call("analyst", "POST", "alerts/next")
        if claim.status_code == 204:
            return False
        alert = claim.json()
        self._clock.shift(timedelta(minutes=3))
        verdict = "fraud" if says_fraud(alert["transaction"]["id"]) else "legitimate"
        body = json.dumps({"verdict": verdict})
        self._call("analyst", "POST", f"alerts/{alert['id']}/verdict", body)
        return True

    def report(self, chargebacks: pd.DataFrame) -> None:
        self._send("labels", chargebacks.assign(source="chargeback", reason="10.4"))

    def retrain_if_due(self, day: int) -> None:
        runs.start_scheduled_training()
        for run in runs.unfinished_runs():
            with self._training(day) as record:
                runs.train_for_run(run.pk)
                run.refresh_from_db()
                record["note"] = run.failure
        self._work()

    def end_week(self, day: int) -> None:
        if day >= 28:
            start, end = (plans.GO_LIVE + timedelta(each) for each in (day - 28, day))
            query = urlencode({"from": start.isoformat(), "to": end.isoformat()})
            self.answers.append(
                self._call("admin", "GET", f"metrics?{query}").json() | {"day": day}
            )

    def alerted(self) -> Collection[str]:
        export = self._call("integration", "GET", "exports/alerts")
        return set(pd.read_csv(io.BytesIO(export.getvalue()))["id"])

    def trainings(self) -> list[dict[str, object]]:
        return self._trainings

    def _configure(self, **expiry: object) -> None:
        settings = expiry | {"retrain_every_days": self._every}
        self._call("admin", "PATCH", "settings", json.dumps(settings))

    def _train_by_hand(self, day: int) -> None:
        with self._training(day), redirect_stderr(io.StringIO()):
            call_command("train", "--activate", stdout=io.StringIO())

    @contextmanager
    def _training(self, day: int) -> Iterator[dict[str, object]]:
        before, started = _live_version(), time.process_time()
        record: dict[str, object] = {"day": day, "note": ""}
        yield record
        record["cpu_seconds"] = time.process_time() - started
        self._trainings.append(record | {"went_live": _live_version() != before})

    def _send(self, route: str, rows: pd.DataFrame) -> None:
        reply = self._call("integration", "POST", route, rows.to_csv(index=False), "text/csv")
        if reply.json()["rejected"]:
            raise SystemExit(f"{route} rejected rows: {reply.content[:500]}")
        self._work()

    def _work(self) -> None:
        """Do a worker's jobs. The clock moves meanwhile, or one that is put off would never run."""
        finish_present_jobs(lambda *_: self._clock.shift(timedelta(milliseconds=100)))
        while job := due_jobs().order_by("pk").first():
            current_app.tasks[job.task](job.pk)

    def _decisions(self) -> Iterator[dict[str, Any]]:
        """Those that the feed has gained since it was last read."""
        while True:
            page = self._call("integration", "GET", f"events?{urlencode(self._query)}").json()
            self._query["after"] = page["cursor"]
            events = page["results"]
            for data in (each["data"] for each in events if each["type"] == "transaction.decided"):
                if (data["cause"], data["decision"]) == ("expired", "reject"):
                    self.rejected_unreviewed.add(data["id"])
                yield data
            if not page["next"]:
                return

    def _call(
        self, role: str, verb: str, route: str, body: str = "", media: str = "application/json"
    ) -> Any:
        headers = {"authorization": f"Bearer {self._keys[role]}"}
        reply = self._client.generic(verb, f"/api/v1/{route}", body, media, headers=headers)
        if reply.status_code >= 300:
            raise SystemExit(
                f"{verb} {route} answered {reply.status_code}: {reply.content[:500]!r}"
            )
        return reply


class Declining(Product):
    """Its admin turns declines on at the start."""

    def start(self, history: pd.DataFrame, chargebacks: pd.DataFrame) -> None:
        super().start(history, chargebacks)
        self._call(
            "admin", "POST", "policies", json.dumps({"decline": True, "margin": plans.MARGIN})
        )


class Release(Product):
    """0.2.0 must be told when outcomes are complete, and promotes nothing by itself."""

    def retrain_if_due(self, day: int) -> None:
        if day % self._every == 0:
            self._train_by_hand(day)

    def end_week(self, day: int) -> None:
        """Its `/metrics` is a backtest, and not what happened."""

    def _configure(self, **expiry: object) -> None:
        # It has no route for settings, and only its own checkout has these modules.
        import_module("reviewqueue.alerts.desk").change_desk(actor=ACTOR, **expiry)
        import_module("reviewqueue.transactions.team").change_team(
            actor=ACTOR, outcomes_complete_after_days=LONGEST_DELAY_DAYS
        )


def _live_version() -> str | None:
    policy = active_policy()
    return policy.version.name if policy else None
