"""Time what holds after a confirmed fraud add to deciding, as simulated payments accumulate."""

import argparse
import statistics
from collections.abc import Callable
from datetime import timedelta
from functools import partial

import numpy as np

from benchmarks import serving

A_DAY, FRAUD_EVERY, BATCH = 2_000, 200, 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=300, help="Of payments to store.")
    serving.add_database_arguments(parser)
    arguments = parser.parse_args()
    with serving.scratch_settings(arguments):
        _measure(_fill(arguments.days))


def _fill(days: int) -> list[int]:
    """History with one fraud in 200, each reported the day after. Returns the ids."""
    from django.db import connection

    from benchmarks.backlog import ACTOR, AT_ONCE, insert_payments
    from reviewqueue.cli.preparation import prepare_database
    from reviewqueue.database.locks import pipeline_transaction
    from reviewqueue.transactions.labels import NewLabel, append_labels
    from reviewqueue.transactions.models import Batch, Transaction

    prepare_database()
    batch = Batch.objects.create(name="Simulated", is_history=True, sent_by=ACTOR, is_stored=True)
    random, total, ids = np.random.default_rng(7), days * A_DAY, []
    for first in range(0, total, AT_ONCE):
        with pipeline_transaction():
            new = insert_payments(
                batch, range(first, min(first + AT_ONCE, total)), total, days, random
            )
            frauds = Transaction.objects.filter(pk__in=new[::FRAUD_EVERY])
            append_labels(
                [
                    NewLabel(id, "fraud", "customer", at + timedelta(1))
                    for id, at in frauds.values_list("external_id", "occurred_at")
                ]
            )
        ids += new
    # A till, on one payment in 50 and on some frauds.
    Transaction.objects.filter(pk__in=ids[25::50] + ids[:: FRAUD_EVERY * 20]).update(device="till")
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    return ids


def _measure(ids: list[int]) -> None:
    from reviewqueue.alerts.holds import find_holds

    latest = ids[-BATCH:]
    held, at_the_till = find_holds(latest), latest[25::50]
    others = sorted(set(latest).difference(held, at_the_till))
    work: dict[str, list[Callable[[], object]]] = {
        "One payment": [partial(find_holds, [pk]) for pk in others[:300]],
        "One that is held": [partial(find_holds, [pk]) for pk in held],
        "One at a till": [partial(find_holds, [pk]) for pk in at_the_till],
        f"A batch of {BATCH:,}, with {len(held)} held": [partial(find_holds, latest)] * 15,
    }
    for name, calls in work.items():
        times = list(map(serving.milliseconds, calls))
        print(f"{name}: median {statistics.median(times):.2f} ms, least {min(times):.2f}")


if __name__ == "__main__":
    main()
