"""Scores, alerts and labels as CSV, in the order they were stored."""

from collections.abc import Callable, Iterator
from typing import IO, TypeVar

from django.db.models import Model, QuerySet

from reviewqueue import money
from reviewqueue.alerts.claims import alerts_in_full
from reviewqueue.database import CHUNK_ROWS
from reviewqueue.progress import Progress
from reviewqueue.reports.results import results_for
from reviewqueue.reports.spreadsheets import csv_text
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Label, Transaction

M = TypeVar("M", bound=Model)
Rows = Iterator[tuple[object, ...]]


def _scores() -> Rows:
    yield (
        *("id", "occurred_at", "amount", "currency"),
        *("score", "model_version", "flagged", "decision", "label"),
    )
    for payments in _in_chunks(
        Transaction.objects.prefetch_related("batch").defer("attributes_json")
    ):
        for result in results_for(payments):
            yield (
                *_payment(result.payment),
                *(result.score, result.model_version, result.flagged, result.decision),
                result.label and result.label.value,
            )


def _alerts() -> Rows:
    yield (
        *("alert", "id", "occurred_at", "amount", "currency", "score", "model_version", "policy"),
        *("raised_at", "status", "verdict", "decided_by", "decided_at", "reason"),
        "spot_check_chance",
    )
    for alerts in _in_chunks(alerts_in_full().select_related("transaction__screening")):
        for alert in alerts:
            verdict = alert.verdict
            yield (
                alert.pk,
                *_payment(alert.transaction),
                *(alert.score, alert.policy.version.name, alert.policy.number),
                *(alert.raised_at, alert.status),
                *((verdict.answer, verdict.analyst.username) if verdict else (None, None)),
                *((verdict.given_at, verdict.reason) if verdict else (None, None)),
                alert.transaction.screening.chance if alert.shows_as_spot_check else None,
            )


def _labels() -> Rows:
    yield "id", "label", "source", "labelled_at", "recorded_at", "stands", "reason"
    for labels in _in_chunks(Label.objects.all()):
        standing = {
            each.label_id for each in labels_for({row.external_id for row in labels}).values()
        }
        for label in labels:
            yield (
                *(label.external_id, label.value or "null", label.source),
                *(label.labelled_at, label.recorded_at, label.pk in standing, label.reason),
            )


EXPORTS: dict[str, Callable[[], Rows]] = {"scores": _scores, "alerts": _alerts, "labels": _labels}


def write_csv(kind: str, output: IO[str], progress: Progress) -> None:
    for piece, text in enumerate(csv_text(EXPORTS[kind]())):
        output.write(text)
        progress("Exporting", piece * CHUNK_ROWS, None)


def _payment(payment: Transaction) -> tuple[object, ...]:
    return payment.external_id, payment.occurred_at, money.to_text(payment.amount), payment.currency


def _in_chunks(rows: QuerySet[M]) -> Iterator[list[M]]:
    last_id = 0
    while chunk := list(rows.filter(pk__gt=last_id).order_by("pk")[:CHUNK_ROWS]):
        yield chunk
        last_id = chunk[-1].pk
