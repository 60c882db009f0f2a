"""How many planted rings are found, how many of those listed are real, and what that costs."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from django.db import connection
from django.utils import timezone

from benchmarks.results import Result
from benchmarks.rings.simulation import ENTITIES, KINDS, simulate
from reviewqueue import money
from reviewqueue.alerts.rings.models import Member, Ring
from reviewqueue.alerts.rings.refreshing import refresh_rings
from reviewqueue.cli.preparation import prepare_database
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.writing import insert_columns
from reviewqueue.transactions.labels import NewLabel, append_labels
from reviewqueue.transactions.models import Batch, Transaction

TOP, FOUND_TARGET, REAL_TARGET = 50, 0.9, 0.8
# The last payments arrive in these pieces, and the rest are there from the start.
PIECES = (10, 10, 10, 100, 100, 100, 1_000, 1_000, 1_000, 5_000)


def measure(payments: int, seed: int) -> Iterator[Result]:
    prepare_database()
    rows, now = simulate(payments, seed), timezone.now()
    batch = Batch.objects.create(
        name="Simulated", is_history=True, sent_by="benchmark", is_stored=True
    )
    ends, seconds = len(rows) - np.cumsum([0, *PIECES])[::-1], dict[int, list[float]]()
    for start, end in zip([0, *ends], ends, strict=False):
        _store(rows, start, end, batch, now)
        began = time.perf_counter()
        refresh_rings()
        seconds.setdefault(end - start, []).append(time.perf_counter() - began)
    yield Result(
        f"Finding the rings among {ends[0]:,} payments", f"{seconds.pop(ends[0])[0]:.0f} s"
    )
    for size, times in sorted(seconds.items()):
        yield Result(f"Then for {size:,} new ones", f"{1_000 * np.median(times):,.0f} ms")
    yield from _accuracy(rows)


def _accuracy(rows: pd.DataFrame) -> Iterator[Result]:
    """A listed ring is real if most of it is one planted ring, which is found if half is there."""
    members = dict(Member.objects.values_list("transaction__external_id", "ring"))
    listed = rows.index.map(lambda number: members.get(f"p{number}", 0))
    pairs = pd.crosstab(listed, rows["ring"])
    is_real = (pairs / pairs.sum(axis=1).to_numpy()[:, None]).drop(index=0, columns=0) > 0.5
    has_most = (pairs / pairs.sum()).drop(index=0, columns=0) >= 0.5
    found, kinds = (is_real & has_most).any(), rows.groupby("ring")["kind"].first()
    by_kind = ", ".join(f"{each} {found[kinds[1:] == each].mean():.0%}" for each in KINDS)
    share = found.mean()
    yield Result(
        f"Of {len(found)} planted rings, found",
        f"{share:.1%}",
        f"{FOUND_TARGET:.0%}",
        by_kind,
        share >= FOUND_TARGET,
    )
    top = list(Ring.objects.order_by("-at_risk").values_list("pk", flat=True)[:TOP])
    share, note = (
        is_real.any(axis=1)[top].mean(),
        f"{is_real.any(axis=1).mean():.0%} of all {len(is_real)}",
    )
    yield Result(
        f"Of the top {len(top)} listed, real",
        f"{share:.0%}",
        f"{REAL_TARGET:.0%}",
        note,
        share >= REAL_TARGET,
    )


def _store(rows: pd.DataFrame, start: int, end: int, batch: Batch, now: datetime) -> None:
    """With the chargebacks that have come since the piece before."""
    for first in range(start, end, 50_000):
        some = rows.iloc[first : min(first + 50_000, end)]
        amounts = (some["amount"] * money.SCALE).round().astype(int).tolist()
        columns = {
            **{each: some[each].tolist() for each in ENTITIES},
            "external_id": [f"p{number}" for number in some.index],
            "occurred_at": [now + timedelta(day) for day in some["day"].tolist()],
            "amount": amounts,
            "reporting_amount": amounts,
            "status": np.where(some["is_declined"], "declined", "authorised").tolist(),
            "arrived_authorised": (~some["is_declined"]).tolist(),
        }
        blanks = dict.fromkeys(("content_digest", "card_first6", "card_last4"), "")
        with pipeline_transaction():
            insert_columns(
                Transaction,
                columns,
                batch_id=batch.pk,
                currency="USD",
                merchant="shop",
                attributes_json="{}",
                **blanks,
            )
    since, until = rows["day"].iloc[start - 1] if start else -np.inf, rows["day"].iloc[end - 1]
    come = rows["reported"][rows["reported"].between(since, until, inclusive="right")]
    with pipeline_transaction():
        labels = [
            NewLabel(f"p{x}", "fraud", "chargeback", now + timedelta(at)) for x, at in come.items()
        ]
        append_labels(labels, are_late=True)
    if connection.vendor == "postgresql" and not start:
        connection.cursor().execute("VACUUM ANALYZE")
