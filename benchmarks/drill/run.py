"""One drill: set up, break things under load, let it settle, and audit."""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from random import Random
from typing import Any, NamedTuple

from benchmarks.drill import audit
from benchmarks.drill.faults import Faults
from benchmarks.drill.stand import Stand
from benchmarks.drill.traffic import Traffic, keep_on, simulated
from benchmarks.installation import SIGN_IN
from benchmarks.receiver import Receiver
from benchmarks.services import wait_until

# Every so many faults, the batch is one that takes two commits.
USUAL_ROWS, MANY_ROWS, LARGE_EVERY = 200, 5_200, 12
SET_UP = """
from django.core.management import call_command
call_command("import_transactions", {history!r}, "--history")
call_command("train")
call_command("train", "--activate")
call_command("add_webhook", {webhook!r})
"""


class Outcome(NamedTuple):
    faults: Counter[str]
    payments: int
    verdicts: int
    events: int
    unanswered: int
    broken: dict[str, list[Any]]


def drill(*, workers: int, faults: int | None, seed: int) -> Outcome:
    """With None for `faults`, one of each kind. The seed fixes the plan, but not the timing."""
    with ExitStack() as stack:
        stand, receiver = Stand(stack, workers=workers), stack.enter_context(Receiver())
        random = Random(seed)
        session, key = _set_up(stand, receiver, random)
        traffic = Traffic(stand.address, key)
        stand.supervise()
        struck = _strike(Faults(stand, traffic, session, random), faults)

        # A killed worker's jobs and webhooks wait for their leases to run out.
        busy = "SELECT 1 FROM jobs_job WHERE status IN ('queued', 'running') LIMIT 1"
        with suppress(TimeoutError):
            wait_until(lambda: not stand.query(busy), "the jobs", pause=0.5)
        events = audit.event_ids(traffic)
        with suppress(TimeoutError):
            while left := len(events - receiver.received):
                wait_until(partial(_has_shrunk, events, receiver, left), "webhooks", pause=1)
        broken = audit.broken_promises(stand.query, traffic, events - receiver.received)
        counts = len(traffic.payments), len(traffic.verdicts), len(events), traffic.unanswered
        return Outcome(struck, *counts, broken)


def _has_shrunk(events: set[str], receiver: Receiver, left: int) -> bool:
    return len(events - receiver.received) < left


def _set_up(stand: Stand, receiver: Receiver, random: Random) -> list[str]:
    history = stand.product.folder / "history.json"
    history.write_text(json.dumps([simulated(f"h{n}", 10 * n, random) for n in range(1_500)]))
    code = SET_UP.format(history=str(history), webhook=receiver.url) + SIGN_IN
    return stand.product.shell(code).split()[-2:]


def _strike(faults: Faults, count: int | None) -> Counter[str]:
    stand, traffic, random, kinds = faults.stand, faults.traffic, faults.random, faults.by_name()
    plan: list[str] = []
    while len(plan) < (count or len(kinds)):
        plan += random.sample(list(kinds), len(kinds))
    plan, stop = plan[:count], threading.Event()
    with ThreadPoolExecutor(3) as pool:
        steady = [
            pool.submit(keep_on, work, Random(random.random()), stop)
            for work in (traffic.score_one, traffic.decide_one)
        ]
        try:
            _see_it_working(faults)
            for number, name in enumerate(plan, start=1):
                rows = USUAL_ROWS if number % LARGE_EVERY else MANY_ROWS
                batch = pool.submit(traffic.send_batch, rows, Random(random.random()))
                # So that it lands anywhere from the batch's first byte to its last alert.
                time.sleep(random.uniform(0, 0.2 + rows / 5_000))
                kinds[name]()
                stand.supervise()
                batch.result()
                _see_it_working(faults)
        finally:
            stop.set()
        for each in steady:
            each.result()
    return Counter(plan)


def _see_it_working(faults: Faults) -> None:
    """Or the next fault might strike only what is still starting."""
    reply = faults.traffic.send_batch(1, Random(0))

    def is_scored() -> bool:
        faults.stand.supervise()
        _, batch = faults.traffic.call(f"batches/{reply['id']}")
        return bool(batch and batch["status"] == "done")

    wait_until(is_scored, "a batch to be scored")
