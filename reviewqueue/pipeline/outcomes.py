"""Taking in late outcomes."""

from dataclasses import dataclass, field

from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.database.chunks import chunked
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import among
from reviewqueue.events.log import record_event
from reviewqueue.ingest.formats.files import read_table
from reviewqueue.ingest.layouts.outcomes import HEADER_NAMES, outcome_fields, source_by_names
from reviewqueue.ingest.outcomes import check_labels
from reviewqueue.ingest.table import Source, Table
from reviewqueue.pipeline.reasons import follow_reasons
from reviewqueue.progress import Progress, silent
from reviewqueue.transactions.labels import (
    NewLabel,
    append_labels,
    new_outcomes,
    unmatched_outcomes,
)
from reviewqueue.transactions.models import DISPUTE, Label, LabelSource, Transaction
from reviewqueue.transactions.organisation import current_organisation

MOST_IDS_LISTED = 1_000


@dataclass
class LabelCounts:
    received: int
    # The column that each field was read from.
    columns: dict[str, str]
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0
    # Kept all the same: their payments may yet arrive.
    unmatched: int = 0
    unmatched_ids: list[str] = field(default_factory=list)
    # Among the accepted, those whose reason is not fraud, and so label nothing.
    disputes: int = 0
    # Also among the accepted.
    retractions: int = 0
    errors: list[dict[str, object]] = field(default_factory=list)


def read_outcomes(source: Source) -> Table:
    return read_table(source, json_key="labels", known_names=HEADER_NAMES)


def record_outcomes(
    table: Table,
    *,
    actor: str,
    source: str = "",
    date_order: str = "",
    is_from_analyst: bool = False,
    progress: Progress = silent,
) -> LabelCounts:
    """`source` is for the rows that name none."""
    fields = outcome_fields(table)
    counts = LabelCounts(table.length, fields)
    source = source or (LabelSource.CUSTOMER.value if is_from_analyst else source_by_names(table))
    organisation, relabelled = current_organisation(), set[int]()
    checked = check_labels(
        table, fields, organisation, source, date_order, is_from_analyst=is_from_analyst
    )
    for statements, problems in checked:
        ids = [each.external_id for each in statements]
        payments = Transaction.objects.filter(among("external_id", ids))
        with pipeline_transaction():
            # A reason is free text, so it would bring back what was erased.
            erased = {id for id, at in payments.values_list("external_id", "erased_at") if at}
            kept = [
                each._replace(reason="") if each.external_id in erased else each
                for each in statements
            ]
            if news := new_outcomes(kept):
                append_labels(news, are_late=True)
                record_event("labels.recorded", "labels", actor=actor, count=len(news))
                if current_organisation().outcome_reasons != organisation.outcome_reasons:
                    # Redefined while this file was being read.
                    follow_reasons(organisation.outcome_reasons, actor=actor)
        matched = dict(payments.values_list("external_id", "pk"))
        relabelled.update(matched[each.external_id] for each in news if each.external_id in matched)
        counts.accepted += len(news)
        counts.duplicates += len(statements) - len(news)
        counts.rejected += len({problem.row for problem in problems})
        counts.disputes += sum(each.value == DISPUTE for each in news)
        counts.retractions += sum(not each.value for each in news)
        unmatched = [each.external_id for each in statements if each.external_id not in matched]
        counts.unmatched += len(unmatched)
        counts.unmatched_ids += unmatched[: MOST_IDS_LISTED - len(counts.unmatched_ids)]
        counts.errors += [problem._asdict() for problem in sorted(problems)]
        progress("Storing", counts.accepted + counts.duplicates + counts.rejected, table.length)
    rerank_alerts(relabelled)
    return counts


def retract_outcomes(outcome: Label, *, actor: str) -> None:
    """Take back every outcome of this one's payment. A verdict on it then stands again."""
    with pipeline_transaction():
        retraction = NewLabel(outcome.external_id, "", outcome.source, None)
        if news := new_outcomes([retraction]):
            append_labels(news, are_late=True)
            record_event("labels.retracted", "labels", actor=actor, payment=outcome.external_id)
    payments = Transaction.objects.filter(external_id=outcome.external_id)
    rerank_alerts(list(payments.values_list("pk", flat=True)))


def retract_unmatched(*, actor: str) -> int:
    """Take back the outcomes that match no payment, and count their ids."""
    with pipeline_transaction():
        sources = dict(unmatched_outcomes().values_list("external_id", "source"))
        for some in chunked(sources.items()):
            append_labels([NewLabel(id, "", source, None) for id, source in some], are_late=True)
        if sources:
            record_event("labels.retracted", "labels", actor=actor, unmatched=len(sources))
    return len(sources)
