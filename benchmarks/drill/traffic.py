"""Senders, an analyst and a webhook receiver, who remember what they were told."""

import http.client
import json
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import count
from random import Random
from typing import Any

from benchmarks.services import wait_until

START = datetime(2026, 3, 1, tzinfo=UTC)


def simulated(id: str, minutes: float, random: Random) -> dict[str, Any]:
    """One in ten is fraud, which `risk` hints at."""
    is_fraud = random.random() < 0.1
    return {
        "id": id,
        "occurred_at": (START + timedelta(minutes=minutes)).isoformat(),
        "amount": f"{random.lognormvariate(4, 0.5):.2f}",
        "customer": f"c{random.randrange(500)}",
        "risk": round(random.gauss(2.5 * is_fraud, 1), 4),
        "label": is_fraud,
    }


class Traffic:
    def __init__(self, address: str, key: str) -> None:
        self._address, self._key, self._numbers = address, key, count()
        self.payments: set[str] = set()
        self.scores: dict[str, float] = {}
        self.verdicts: dict[int, str] = {}
        self.reopened: list[int] = []
        self.unanswered = 0

    def call(self, path: str, body: object = None, **headers: str) -> tuple[int, Any]:
        """The status, which is 0 if the server could not say, and the reply."""
        connection = http.client.HTTPConnection(self._address, timeout=120)
        headers |= {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        try:
            method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, f"/api/v1/{path}", content, headers)
            response = connection.getresponse()
            reply = response.read()
        except (OSError, http.client.HTTPException):
            pass
        else:
            if response.status != http.client.SERVICE_UNAVAILABLE:
                return response.status, json.loads(reply or "null")
        finally:
            connection.close()
        self.unanswered += 1
        return 0, None

    def insist(self, path: str, body: object = None, *, expect: set[int], **headers: str) -> Any:
        """Send it again until it is answered, as the manual tells a sender to."""
        answers = []

        def is_answered() -> bool:
            answers.append(self.call(path, body, **headers))
            return bool(answers[-1][0])

        wait_until(is_answered, path, pause=0.2)
        status, reply = answers[-1]
        if status not in expect:
            raise AssertionError(f"{path} answered {status}: {reply}")
        return reply

    def send_batch(self, size: int, random: Random) -> Any:
        rows = [self._payment(random) for _ in range(size)]
        key = {"Idempotency-Key": rows[0]["id"]} if random.random() < 0.5 else {}
        reply = self.insist("batches", {"transactions": rows}, expect={202}, **key)
        if reply["accepted"] + reply["duplicates"] != size:
            raise AssertionError(f"Of {size} rows: {reply}")
        self.payments.update(row["id"] for row in rows)
        return reply

    def score_one(self, random: Random) -> None:
        reply = self.insist("score", self._payment(random), expect={200, 202})
        self.payments.add(reply["id"])
        if reply["score"] is not None:
            self.scores[reply["id"]] = reply["score"]

    def decide_one(self, random: Random) -> None:
        if alert := self.insist("alerts/next", {}, expect={200, 204}):
            if alert["id"] in self.verdicts:
                self.reopened.append(alert["id"])
            answer = random.choice(["fraud", "legitimate"])
            # There is one analyst, so a 409 says that a try whose answer was lost had been stored.
            self.insist(f"alerts/{alert['id']}/verdict", {"verdict": answer}, expect={200, 409})
            self.verdicts[alert["id"]] = answer

    def _payment(self, random: Random) -> dict[str, Any]:
        number = next(self._numbers)
        return simulated(f"t{number}", 15_000 + number / 10, random) | {"label": None}


def keep_on(work: Callable[[Random], None], random: Random, stop: threading.Event) -> None:
    while not stop.is_set():
        work(random)
        time.sleep(0.15)
