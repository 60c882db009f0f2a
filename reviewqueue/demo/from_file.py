"""Filling the demo from a labelled file: the earlier payments train, and the later ones go live."""

from collections.abc import Callable, Iterator

from reviewqueue.database.chunks import INGEST_ROWS, chunked
from reviewqueue.demo.visitors import DEMO
from reviewqueue.errors import Refusal
from reviewqueue.ingest.checked import CheckedChunk, Payment, as_columns
from reviewqueue.ingest.layouts.payments import Layout, payment_layout
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.payments import check_payments
from reviewqueue.ingest.table import Problem, Table
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.ingest import BatchMetadata, open_batch, store_chunks
from reviewqueue.pipeline.training import train_version
from reviewqueue.policy.checks import ChecksFailed
from reviewqueue.progress import Progress
from reviewqueue.transactions.organisation import current_organisation

HISTORY_SHARE = 0.8


def fill_from_table(
    table: Table, source: str, progress: Progress, await_scores: Callable[[], None]
) -> str | None:
    """Returns why its model did not go live, if it did not. The later payments then wait."""
    layout = payment_layout(table, Mapping())
    payments, problems = _check(layout, progress)
    payments.sort(key=lambda payment: payment.occurred_at)
    cut = int(len(payments) * HISTORY_SHARE)

    def store(chunks: list[CheckedChunk], length: int, part: str, *, is_history: bool) -> None:
        metadata = BatchMetadata(f"{source[:200]}, {part}", is_history, DEMO)
        store_chunks(open_batch(metadata, layout, length), chunks, progress)

    rejected = len({problem.row for problem in problems})
    history = [CheckedChunk(as_columns([]), problems), *_in_chunks(payments[:cut])]
    store(history, cut + rejected, "first 80%", is_history=True)
    notice = None
    try:
        activate(train_version(actor=DEMO, progress=progress), actor=DEMO)
    except ChecksFailed as refusal:
        notice = (
            f"{refusal} To use it anyway, sign in as admin and choose Activate on the Models page."
        )
    # An imported label outranks a verdict, so with theirs the visitor's verdicts would not count.
    live = [payment._replace(label=None, labelled_at=None) for payment in payments[cut:]]
    store(list(_in_chunks(live)), len(live), "last 20%", is_history=False)
    await_scores()
    return notice


def _check(layout: Layout, progress: Progress) -> tuple[list[Payment], list[Problem]]:
    payments: list[Payment] = []
    problems: list[Problem] = []
    for chunk in check_payments(layout, current_organisation()):
        payments += chunk.payments
        problems += chunk.problems
        progress("Checking", len(payments), layout.table.length)
    if problems and not payments:
        first = min(problems)
        raise Refusal(f"No row can be read. Row {first.row}, {first.field}: {first.message}")
    return payments, problems


def _in_chunks(payments: list[Payment]) -> Iterator[CheckedChunk]:
    return (CheckedChunk(as_columns(chunk), []) for chunk in chunked(payments, INGEST_ROWS))
