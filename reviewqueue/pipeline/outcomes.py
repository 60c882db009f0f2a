"""Taking in late outcomes."""

from dataclasses import dataclass, field

from reviewqueue.database import pipeline_transaction
from reviewqueue.events.log import record_event
from reviewqueue.progress import Progress, silent
from reviewqueue.transactions.labels import append_labels, without_repeats
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.reading.outcomes import check_labels
from reviewqueue.transactions.reading.table import Table
from reviewqueue.transactions.team import current_team


@dataclass
class LabelCounts:
    received: int
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0
    # Kept all the same: their payments may yet arrive.
    unmatched: int = 0
    errors: list[dict[str, object]] = field(default_factory=list)


def record_outcomes(table: Table, *, actor: str, progress: Progress = silent) -> LabelCounts:
    counts = LabelCounts(received=table.length)
    for statements, problems in check_labels(table, current_team()):
        with pipeline_transaction():
            if news := without_repeats(statements):
                append_labels(news)
                record_event("labels.recorded", "labels", actor=actor, count=len(news))
        payments = Transaction.objects.filter(
            external_id__in={each.external_id for each in statements}
        )
        matched = set(payments.values_list("external_id", flat=True))
        counts.accepted += len(news)
        counts.duplicates += len(statements) - len(news)
        counts.rejected += len({problem.row for problem in problems})
        counts.unmatched += sum(each.external_id not in matched for each in statements)
        counts.errors += [problem._asdict() for problem in sorted(problems)]
        progress("Storing", counts.accepted + counts.duplicates + counts.rejected, table.length)
    return counts
