"""How fast data leaves an installation. It works on any release."""

import copy
import time

from benchmarks.checkout.shop import live_payments
from benchmarks.installation import Installation
from benchmarks.receiver import Receiver
from benchmarks.services import free_port, wait_until

MESSAGES = 20_000
# For `shell`, since no other command removes a webhook.
REMOVE_WEBHOOK = """
from reviewqueue.events.models import Endpoint
Endpoint.objects.filter(url={url!r}).delete()
"""
# Or the figure would be of a server that is still loading its history.
HOLD_BACK = """
from datetime import timedelta
from django.utils import timezone
from reviewqueue.events.models import Endpoint
Endpoint.objects.update(next_turn=timezone.now() + timedelta(seconds=40))
"""


def export_seconds(installation: Installation) -> float:
    """For `export scores` as CSV, with the command's start-up."""
    path = installation.folder / "scores.csv"
    try:
        return installation.run("export", "scores", "--output", str(path)).seconds
    finally:
        path.unlink(missing_ok=True)


def webhook_rate(installation: Installation) -> float:
    """Messages a second, from the first of a backlog to the last. Its payments stay behind."""
    product = copy.copy(installation)
    product._env = installation._env | {"REVIEWQUEUE_WEBHOOK_NETWORKS": "127.0.0.1/32"}
    # With no broker, `serve` runs the worker itself.
    product._env.pop("REVIEWQUEUE_BROKER_URL", None)
    with Receiver() as receiver:
        product.run("add_webhook", receiver.url)
        try:
            _decide_payments(product)
            product.shell(HOLD_BACK)
            with product.running("serve", "--bind", f"127.0.0.1:{free_port()}"):
                wait_until(lambda: receiver.received, "the first webhook", 0.01)
                started, before = time.perf_counter(), len(receiver.received)
                wait_until(lambda: len(receiver.received) >= MESSAGES, "the webhooks", 0.01)
                return (len(receiver.received) - before) / (time.perf_counter() - started)
        finally:
            product.shell(REMOVE_WEBHOOK.format(url=receiver.url))


def _decide_payments(product: Installation) -> None:
    """Each gets a message, which waits because no worker is running."""
    product.load("import_transactions", live_payments(MESSAGES, minutes=24 * 60))
