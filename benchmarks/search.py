"""Time search, the list of payments and a payment's page over ten million simulated payments."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import numpy as np

from benchmarks import serving
from benchmarks.results import Result, report

if TYPE_CHECKING:
    from reviewqueue.transactions.models import Transaction

REQUESTS, TARGET_MS = 40, 200
# Each is given a payment drawn at random, so that no request reads what the one before it did.
SEARCHES: dict[str, Callable[["Transaction"], str]] = {
    "an id": lambda x: x.external_id.upper(),
    "an id's beginning": lambda x: x.external_id[:5],
    "an email": lambda x: str(vars(x)["email"]).upper(),
    "an address": lambda x: str(vars(x)["address"]).lower(),
    "last four digits": lambda x: x.card_last4,
    "an IP address": lambda x: vars(x)["ip"],
    "a merchant": lambda x: vars(x)["merchant"],
    "an amount with a date": lambda x: f"{x.amount / 10_000:.2f} on {x.occurred_at:%d %b %Y}",
    "nothing that is stored": lambda x: f"no {x.external_id}",
}
FILTERS = {
    "no filter": "",
    "rejected": "decision=reject",
    "fraud": "label=fraud",
    "a rare amount": "min_amount=50000",
    "an attribute": "attribute=channel&value=app",
    "a rare attribute": "attribute=channel&value=fax",
    "all filters": "decision=approve&label=fraud&min_amount=100&attribute=channel&value=web",
}


def measure(payments: int) -> Iterator[Result]:
    from benchmarks import backlog, dashboards
    from reviewqueue.accounts.keys import create_api_key
    from reviewqueue.accounts.models import User
    from reviewqueue.cli.preparation import prepare_database
    from reviewqueue.pipeline.rollups import refresh_rollups
    from reviewqueue.transactions.models import Transaction

    prepare_database()
    if not Transaction.objects.exists():
        dashboards.fill(payments)
    refresh_rollups()
    admin, random = User.objects.get(username="admin"), np.random.default_rng()
    credentials = backlog.session_for(admin), create_api_key(admin, actor=backlog.ACTOR)

    def timed(name: str, request: Callable[[Transaction], object]) -> Result:
        ids = random.integers(dashboards.HISTORY + 1, payments, REQUESTS + 1).tolist()
        drawn = Transaction.objects.filter(pk__in=ids).order_by("?")
        _, *times = (serving.milliseconds(partial(request, each)) for each in drawn)
        return serving.latency(f"{name}: 95th percentile", times, TARGET_MS)

    with serving.server() as address:
        browser = serving.Browser(address, *credentials)

        def search(text: Callable[[Transaction], str], payment: Transaction) -> None:
            browser.visit("/search", q=text(payment))

        def listing(query: str, payment: Transaction) -> None:
            browser.visit(f"/payments?{query}&to={payment.occurred_at:%Y-%m-%d}")

        for name, text in SEARCHES.items():
            yield timed(f"Search for {name}", partial(search, text))
        yield timed(
            "API search for last four digits",
            lambda x: browser.call(f"transactions?{urlencode({'search': x.card_last4})}"),
        )
        for name, query in FILTERS.items():
            yield timed(f"The list, {name}", partial(listing, query))
        yield timed("A payment's page", lambda x: browser.visit(f"/payments/{x.pk}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--payments", type=int, default=10_000_000)
    serving.add_database_arguments(parser)
    with serving.scratch_settings(options := parser.parse_args()):
        report(measure(options.payments))


if __name__ == "__main__":
    main()
