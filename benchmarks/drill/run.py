"""One drill: set up, break things under load, let it settle, and audit."""

import json
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from functools import partial
from random import Random
from typing import Any, NamedTuple

from benchmarks.drill import audit, audit_decisions, audit_rollups, audit_stripe
from benchmarks.drill.charges import Charges
from benchmarks.drill.client import Client
from benchmarks.drill.faults import Faults
from benchmarks.drill.payments import BLOCK_RULE, history
from benchmarks.drill.stand import Stand
from benchmarks.drill.striking import Striking
from benchmarks.drill.traffic import Traffic
from benchmarks.drill.webhook import Webhook
from benchmarks.installation import SIGN_IN
from benchmarks.services import wait_until
from benchmarks.stripe_stand_in import StandIn

# Time for a kill to fall between a capture and the record of it.
STRIPE_DELAY_SECONDS = 0.04
SET_UP = """
from django.core.management import call_command
from reviewqueue.connectors.stripe.controls import change_connection
call_command("import_transactions", {history!r}, "--history")
call_command("train")
call_command("train", "--activate")
call_command("add_webhook", {webhook!r})
change_connection(is_dry_run=False, wait_seconds=1, actor="the drill")
"""
READ_ROLLUPS = """
import json
from benchmarks.drill.stored_rollups import rolled_up
print(json.dumps(rolled_up()))
"""
_BUSY = """
SELECT 1 FROM jobs_job WHERE status != 'done'
UNION SELECT 1 FROM stripe_charge WHERE due_at IS NOT NULL
"""


class Outcome(NamedTuple):
    faults: Counter[str]
    payments: int
    verdicts: int
    events: int
    unanswered: int
    # How much each check had to go on, since one with nothing to check passes too.
    audited: dict[str, int]
    seconds: dict[str, float]
    broken: dict[str, list[Any]]


def drill(*, workers: int, faults: int | None, seed: int) -> Outcome:
    """With None for `faults`, one of each kind. The seed fixes the plan, but not the timing."""
    with ExitStack() as stack:
        started, random = time.monotonic(), Random(seed)
        stripe = stack.enter_context(closing(StandIn(STRIPE_DELAY_SECONDS)))
        webhook = stack.enter_context(Webhook())
        stand = Stand(stack, workers=workers, stripe_url=stripe.url)
        session, client = _set_up(stand, webhook, random)
        traffic, charges = Traffic(client), Charges(client, stripe)

        ready = time.monotonic()
        struck = Striking(Faults(stand, client, session, random), traffic, charges).run(faults)
        stopped, early_moves, early_events = (
            time.monotonic(),
            len(stripe.moved),
            len(webhook.received),
        )

        events = _settle(stand, client, stripe, webhook)
        days = audit_rollups.recount(stand.query)
        broken = (
            audit.broken_promises(stand.query, traffic, events - webhook.received)
            | audit_decisions.broken_promises(stand.query, traffic.replies, webhook.messages)
            | audit_rollups.broken_promises(days, json.loads(stand.product.shell(READ_ROLLUPS)))
            | audit_stripe.broken_promises(stand.query, stripe)
        )
        moves = Counter(action for action, *_ in stripe.moved)
        audited = {
            "replies from /score": len(traffic.replies),
            **{x: int(sum(day[x] for day in days.values())) for x in ("declined", "blocked")},
            "daily rollups": len(days),
            "charges": len(charges.sent),
            "captures": moves["capture"],
            "cancellations": moves["cancel"],
            "of those two amid the faults": early_moves,
            "events delivered amid the faults": early_events,
        }
        seconds = {
            "setting up": ready - started,
            "striking": stopped - ready,
            "settling and auditing": time.monotonic() - stopped,
        }
        counts = len(traffic.payments), len(traffic.verdicts), len(events), client.failures.total()
        return Outcome(struck, *counts, audited, seconds, broken)


def _set_up(stand: Stand, webhook: Webhook, random: Random) -> tuple[str, Client]:
    """Returns an admin's session, and a client with their key."""
    (path := stand.product.folder / "history.json").write_text(json.dumps(history(random)))
    code = SET_UP.format(history=str(path), webhook=webhook.url) + SIGN_IN
    session, key = stand.product.shell(code).split()[-2:]
    stand.supervise()
    client = Client(stand.address, key)
    client.insist("policies", {"decline": True, "margin": 0.3, "insist": True}, expect={201})
    client.insist("rules", BLOCK_RULE, expect={201})
    client.failures.clear()
    return session, client


def _settle(stand: Stand, client: Client, stripe: StandIn, webhook: Webhook) -> set[str]:
    """What a killed process held waits for its lease to run out. Returns the feed's events."""

    def is_idle() -> bool:
        stand.supervise()
        is_owed = any(audit_stripe.broken_promises(stand.query, stripe).values())
        return not (is_owed or stand.query(_BUSY))

    with suppress(TimeoutError):
        wait_until(is_idle, "the jobs and the actions at Stripe", pause=0.5)
    events = audit.event_ids(client)
    with suppress(TimeoutError):
        while left := len(events - webhook.received):
            wait_until(partial(_has_shrunk, events, webhook, left), "webhooks", pause=0.5)
    return events


def _has_shrunk(events: set[str], webhook: Webhook, left: int) -> bool:
    return len(events - webhook.received) < left
