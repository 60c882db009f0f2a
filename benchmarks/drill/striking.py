"""Keeping the traffic going while the faults strike."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from random import Random
from typing import Any

from benchmarks.drill.charges import Charges
from benchmarks.drill.faults import Faults
from benchmarks.drill.plan import rounds
from benchmarks.drill.traffic import Traffic, keep_on
from benchmarks.services import wait_until

CHECKOUTS = 4
# Every so many rounds, the batch is one that takes two commits.
USUAL_ROWS, MANY_ROWS, LARGE_EVERY = 40, 5_200, 50
PROBE_SECONDS = 1
_SCORED = """
SELECT 1 FROM transactions_transaction AS payment
JOIN transactions_decision AS decision ON decision.transaction_id = payment.id
WHERE payment.batch_id IN ({})
"""


class Striking:
    def __init__(self, faults: Faults, traffic: Traffic, charges: Charges) -> None:
        self.faults, self.traffic, self.charges = faults, traffic, charges
        self._steady: list[Future[None]] = []

    def run(self, count: int | None) -> Counter[str]:
        traffic, charges, random = self.traffic, self.charges, self.faults.random
        # Each with its mean pause in seconds.
        senders: list[tuple[Callable[[Random], None], float]] = [
            *[(traffic.score_one, 0.5)] * CHECKOUTS,
            (traffic.decide_one, 0.3),
            (traffic.read_figures, 5),
            (charges.send_one, 0.5),
            (charges.tell_of_moves, 0.3),
        ]
        stop = threading.Event()
        with ThreadPoolExecutor(len(senders)) as pool, ThreadPoolExecutor() as batches:
            self._steady = [
                pool.submit(keep_on, *each, Random(random.random()), stop) for each in senders
            ]
            try:
                struck = self._strike(count, batches)
            finally:
                stop.set()
                self._wait(lambda: all(each.done() for each in self._steady), "the senders")
        for each in self._steady:
            each.result()
        return struck

    def _strike(self, count: int | None, pool: ThreadPoolExecutor) -> Counter[str]:
        self._see_it_working(pool)
        kinds, random = self.faults.by_name(), self.faults.random
        plan = list(rounds(kinds, count or len(kinds), random))
        for number, names in enumerate(plan, start=1):
            batches = []
            for name in names:
                is_large = not number % LARGE_EVERY and name == names[-1]
                rows = MANY_ROWS if is_large else USUAL_ROWS
                batches.append(pool.submit(self.traffic.send_batch, rows, Random(random.random())))
                # So that it lands anywhere from the batch's first byte to its last alert.
                time.sleep(random.uniform(0, 0.2 + rows / 5_000))
                kinds[name].strike()
            struck_at = datetime.now(UTC)
            self._see_it_working(pool)
            self._finish(batches)
            # The last lease is left to run out, to show that one does.
            if number < len(plan):
                self.faults.stand.end_webhook_lease(struck_at)
        return Counter(name for names in plan for name in names)

    def _finish(self, batches: list[Future[Any]]) -> None:
        self._wait(lambda: all(each.done() for each in batches), "the batches")
        for each in batches:
            each.result()

    def _see_it_working(self, pool: ThreadPoolExecutor) -> None:
        """Or the next fault might strike only what is still starting."""
        calls, replies = self.charges.stripe.calls, self.traffic.replies
        called, replied = len(calls), len(replies)
        self._wait(lambda: len(replies) > replied, "a payment to be answered")
        probes: list[Future[Any]] = []
        started = time.monotonic()

        def is_scored() -> bool:
            ids = [str(each.result()["id"]) for each in probes if each.done()]
            if ids and self.faults.stand.query(_SCORED.format(", ".join(ids))):
                return True
            # One may have joined a job that is lost for half a minute, so more are sent.
            if len(ids) == len(probes) <= (time.monotonic() - started) / PROBE_SECONDS:
                probes.append(pool.submit(self.traffic.send_batch, 1, Random()))
            return False

        self._wait(is_scored, "a batch to be scored")
        self._finish(probes)
        self._wait(lambda: len(calls) > called, "a call to Stripe")

    def _wait(self, condition: Callable[[], bool], what: str) -> None:
        def is_met() -> bool:
            self.faults.stand.supervise()
            # A sender that has failed ends the drill at once.
            for each in self._steady:
                if each.done():
                    each.result()
            return condition()

        wait_until(is_met, what)
