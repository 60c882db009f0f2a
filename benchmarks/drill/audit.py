"""Comparing what was acknowledged with what is in the tables."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import psycopg

from benchmarks.drill.stand import Stand
from benchmarks.drill.traffic import Traffic

_EACH_PAYMENT = """
SELECT payment.external_id, screening.score,
  (SELECT count(*) FROM registry_score AS score WHERE score.transaction_id = payment.id
     AND score.version_id = policy.version_id AND score.value = screening.score),
  (SELECT count(*) FROM events_message AS message WHERE message.subject = payment.external_id
     AND message.data_json LIKE '%"cause":"scored"%'),
  (SELECT count(*) FROM alerts_alert AS alert WHERE alert.transaction_id = payment.id),
  screening.flagged
FROM transactions_transaction AS payment
JOIN transactions_batch AS batch ON batch.id = payment.batch_id AND NOT batch.is_history
LEFT JOIN alerts_screening AS screening ON screening.transaction_id = payment.id
LEFT JOIN policy_policy AS policy ON policy.id = screening.policy_id
"""
_EACH_VERDICT = """
SELECT alert.id, verdict.answer FROM alerts_alert AS alert
JOIN alerts_verdict AS verdict ON verdict.id = alert.verdict_id
JOIN transactions_transaction AS payment ON payment.id = alert.transaction_id
JOIN transactions_label AS label
  ON label.external_id = payment.external_id AND label.value = verdict.answer
"""


def query(stand: Stand, sql: str) -> list[Any]:
    path = stand.product.folder / "disk/data/reviewqueue.sqlite3"
    database: Any = psycopg.connect(stand.database.url) if stand.is_large else sqlite3.connect(path)
    with closing(database):
        return list(database.execute(sql).fetchall())


def event_ids(traffic: Traffic) -> set[str]:
    ids: set[str] = set()
    page: dict[str, Any] = {"cursor": "0", "next": True}
    while page["next"]:
        page = traffic.insist(f"events?limit=1000&after={page['cursor']}", expect={200})
        ids |= {each["id"] for each in page["results"]}
    return ids


def broken_promises(stand: Stand, traffic: Traffic, undelivered: set[str]) -> dict[str, list[Any]]:
    """For each promise, the payments, alerts or events that break it."""
    rows, verdicts = query(stand, _EACH_PAYMENT), query(stand, _EACH_VERDICT)
    stored, scores = Counter(row[0] for row in rows), {row[0]: row[1] for row in rows}
    answers = Counter(map(tuple, verdicts))
    return {
        "rows not stored once": [id for id in traffic.payments if stored[id] != 1],
        "rows not scored once": [id for id, _, score, told, *_ in rows if (score, told) != (1, 1)],
        "scores that changed": [
            id for id, told in traffic.scores.items() if scores.get(id) != told
        ],
        "rows with two alerts, or flagged with none": [
            id for id, *_, alerts, flagged in rows if not bool(flagged) <= alerts <= 1
        ],
        "verdicts lost or doubled": [
            each for each in traffic.verdicts.items() if answers[each] != 1
        ],
        "events never delivered": sorted(undelivered),
        "totals that disagree": list(_wrong_totals(stand, len(rows))),
        "jobs not done": query(stand, "SELECT task, error FROM jobs_job WHERE status != 'done'"),
    }


def _wrong_totals(stand: Stand, payments: int) -> Iterator[str]:
    """No constraint guards these sums, so work that took effect twice would show in them."""
    for sql in (
        "SELECT sum(accepted) FROM transactions_batch WHERE NOT is_history",
        "SELECT sum(payments) FROM registry_dailytally",
    ):
        if (total := query(stand, sql)[0][0]) != payments:
            yield f"{sql}: {total}, not {payments}"
