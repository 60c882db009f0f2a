"""Taking in late outcomes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.database.chunks import INGEST_ROWS, chunked
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import among
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event
from reviewqueue.ingest.formats.files import read_table
from reviewqueue.ingest.layouts.columns import require_columns
from reviewqueue.ingest.layouts.outcomes import HEADER_NAMES, OutcomeLayout, outcome_layout
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.outcomes import CheckedOutcome, check_labels
from reviewqueue.ingest.references import payment_ids, store_references
from reviewqueue.ingest.saved_mappings import fitted, mapping_named, saved_for
from reviewqueue.ingest.table import Problem, Source, Table, normal_name
from reviewqueue.pipeline.outcome_uploads import record_repeats
from reviewqueue.pipeline.reasons import follow_reasons
from reviewqueue.progress import Progress, silent
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.commits import in_commits, rows_at_once
from reviewqueue.transactions.labels import (
    NewLabel,
    append_labels,
    new_outcomes,
    unmatched_outcomes,
)
from reviewqueue.transactions.models import (
    DISPUTE,
    Label,
    LabelSource,
    OutcomeUpload,
    Stage,
    Transaction,
)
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
    # And these, which have not cost the payment's amount.
    warnings: int = 0
    inquiries: int = 0
    won: int = 0
    # What to withdraw, to undo it.
    upload: int | None = None
    left_out: dict[str, int] = field(default_factory=dict)
    errors: list[dict[str, object]] = field(default_factory=list)


def read_outcome_table(source: Source, mapping: Mapping) -> Table:
    names = HEADER_NAMES.union(map(normal_name, filter(None, mapping.fields.values())))
    return read_table(source, json_key="labels", known_names=names, sheet=mapping.sheet)


def read_outcomes(source: Source, mapping: Mapping, *, saved: str = "") -> OutcomeLayout:
    """A file that names no saved mapping gets one if it has that one's columns."""
    chosen = mapping_named(saved, of_outcomes=True) if saved else None
    table = read_outcome_table(
        source, Mapping(**chosen.settings if chosen else {}).overlaid(mapping)
    )
    require_columns(table, mapping.keep)
    if not saved and table.has_header and not mapping.fields:
        chosen = saved_for(table, of_outcomes=True)
    return outcome_layout(table, fitted(chosen, table).overlaid(mapping) if chosen else mapping)


def record_outcomes(
    layout: OutcomeLayout,
    *,
    actor: str,
    name: str = "",
    source: str = "",
    is_from_analyst: bool = False,
    keeps_unknown: bool = False,
    progress: Progress = silent,
) -> LabelCounts:
    """`source` is for the rows that name none. With a `name`, they can be withdrawn together."""
    source = source or (LabelSource.CUSTOMER.value if is_from_analyst else layout.usual_source)
    layout.require_fields(source)
    table, upload = layout.table, None
    if name and table.length:
        name = mask_card_numbers(name.encode(errors="replace").decode())[:255]
        upload = OutcomeUpload.objects.create(name=name, sent_by=actor).pk
    counts = LabelCounts(table.length, layout.fields, upload=upload, left_out=table.left_out)
    organisation, relabelled = current_organisation(), set[int]()
    checked = check_labels(
        layout, organisation, source, is_from_analyst=is_from_analyst, keeps_unknown=keeps_unknown
    )
    for outcomes, problems in _in_commits(checked):
        with pipeline_transaction():
            statements, matched = _with_their_payments(outcomes, layout)
            store_references(_names_by_id(statements, outcomes), of_outcomes=True)
            if news := new_outcomes(statements):
                append_labels(news, are_late=True, upload_id=upload)
                record_event("labels.recorded", "labels", actor=actor, count=len(news))
                if current_organisation().outcome_reasons != organisation.outcome_reasons:
                    # Redefined while this file was being read.
                    follow_reasons(organisation.outcome_reasons, actor=actor)
            if len(news) < len(statements):
                record_repeats(statements, upload)
            _count(counts, statements, news, matched)
            counts.rejected += len({problem.row for problem in problems})
            tally = {each: getattr(counts, each) for each in ("accepted", "duplicates", "rejected")}
            standing = OutcomeUpload.objects.filter(pk=upload or 0, withdrawn_at=None)
            if upload and not standing.update(**tally):
                raise Conflict(f"Upload {upload} has been withdrawn.")
        relabelled.update(matched[each.external_id] for each in news if each.external_id in matched)
        counts.errors += [problem._asdict() for problem in sorted(problems)]
        progress("Storing", sum(tally.values()), table.length)
    rerank_alerts(relabelled)
    return counts


def _in_commits(
    checked: Iterable[tuple[list[CheckedOutcome], list[Problem]]],
) -> Iterator[tuple[list[CheckedOutcome], list[Problem]]]:
    for outcomes, problems in checked:
        first, *rest = list(chunked(outcomes, rows_at_once(INGEST_ROWS))) or [[]]
        yield first, problems
        yield from ((some, []) for some in rest)


def _with_their_payments(
    outcomes: list[CheckedOutcome], layout: OutcomeLayout
) -> tuple[list[NewLabel], dict[str, int]]:
    """Each under its payment's own id, if that is stored, and the keys of those that are."""
    ids = payment_ids({each.names for each in outcomes}, by_order=layout.names_orders)
    stored = Transaction.objects.filter(among("external_id", ids.values()))
    rows = list(stored.values_list("external_id", "pk", "erased_at"))
    # A reason is free text, so it would bring back what was erased.
    erased = {id for id, _, at in rows if at}
    statements = [
        label._replace(external_id=id, reason="" if id in erased else label.reason)
        for _, names, label in outcomes
        for id in [ids.get(names, label.external_id)]
    ]
    return statements, {id: pk for id, pk, _ in rows}


def _names_by_id(statements: list[NewLabel], outcomes: list[CheckedOutcome]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for statement, outcome in zip(statements, outcomes, strict=True):
        names.setdefault(statement.external_id, set()).update(outcome.names)
    return names


def _count(
    counts: LabelCounts, statements: list[NewLabel], news: list[NewLabel], matched: dict[str, int]
) -> None:
    counts.accepted += len(news)
    counts.duplicates += len(statements) - len(news)
    counts.disputes += sum(each.value == DISPUTE for each in news)
    counts.retractions += sum(not each.value for each in news)
    stages = [each.stage for each in news]
    counts.warnings += stages.count(Stage.WARNING)
    counts.inquiries += stages.count(Stage.INQUIRY)
    counts.won += stages.count(Stage.WON)
    unmatched = [each.external_id for each in statements if each.external_id not in matched]
    counts.unmatched += len(unmatched)
    counts.unmatched_ids += unmatched[: MOST_IDS_LISTED - len(counts.unmatched_ids)]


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
    count = 0
    for some in in_commits(set(unmatched_outcomes().values_list("external_id", flat=True))):
        with pipeline_transaction():
            # Looked at again under the lock, since a payment may have come meanwhile.
            still = unmatched_outcomes().filter(among("external_id", some))
            if sources := dict(still.values_list("external_id", "source")):
                retractions = [NewLabel(id, "", source, None) for id, source in sources.items()]
                append_labels(retractions, are_late=True)
                record_event("labels.retracted", "labels", actor=actor, unmatched=len(sources))
        count += len(sources)
    return count
