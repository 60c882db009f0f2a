"""Checking a table of late outcomes."""

from collections.abc import Iterator
from functools import partial
from itertools import compress, count

from reviewqueue.ingest.fields import values
from reviewqueue.ingest.fields.conventions import Conventions
from reviewqueue.ingest.fields.reasons import outcome_value
from reviewqueue.ingest.fields.times import TimeReader
from reviewqueue.ingest.fields.zones import zone_of_columns
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.table import BadValue, Problem, Table, quote
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.labels import NewLabel
from reviewqueue.transactions.models import (
    DISPUTE,
    MAX_OUTCOME_REASON,
    LabelSource,
    OrganisationSettings,
)
from scoring.features.gaps import GAP_MARKS

_ANSWERS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "1,0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "0,0"), False),
}


def check_labels(
    table: Table,
    fields: dict[str, str],
    organisation: OrganisationSettings,
    usual_source: str,
    date_order: str,
    *,
    is_from_analyst: bool = False,
) -> Iterator[tuple[list[NewLabel], list[Problem]]]:
    conventions = Conventions(table, fields, Mapping(date_order=date_order))
    zone = zone_of_columns(fields.get("labelled_at"), otherwise=organisation.time_zone)
    read_time = TimeReader(zone, lambda: conventions.date_order("labelled_at"))
    for chunk in table.chunks():
        checker = values.ColumnChecker(chunk, fields)
        ids = checker.read("id", values.read_id, required=True)
        labels = checker.read("label", partial(_read_label, conventions))
        sources = [each or usual_source for each in checker.read("source", values.read_source)]
        reasons = [each or "" for each in checker.read("reason", _read_reason)]
        times = checker.read("labelled_at", read_time)
        retracts = checker.read("retract", _read_retract)

        statements = []
        for at in compress(count(), checker.are_good()):
            label, source, reason = labels[at] or "", sources[at], reasons[at]
            if is_from_analyst and (retracts[at] or source != LabelSource.CUSTOMER):
                fault = BadValue("An analyst's key can only add labels whose source is customer.")
                checker.reject(at, "retract" if retracts[at] else "source", fault)
                continue
            try:
                value = "" if retracts[at] else _value(label, source, reason, organisation)
            except BadValue as error:
                checker.reject(at, "reason" if reason else "label", error)
            else:
                statements.append(NewLabel(ids[at] or "", value, source, times[at], reason, label))
        yield statements, checker.problems


def _value(label: str, source: str, reason: str, organisation: OrganisationSettings) -> str:
    if not (label or reason):
        raise BadValue(
            "Give a label (fraud or legitimate) or a reason. To take back a payment's outcomes, "
            'send "retract": true, or in a file put true in a column named retract.',
            "required",
        )
    if value := outcome_value(label, source, reason, organisation.outcome_reasons):
        return value
    raise BadValue(
        f"It is not known whether the reason {quote(reason)} means fraud. "
        "An admin can say on the Outcomes page.",
        "ambiguous",
    )


def _read_label(conventions: Conventions, text: str) -> str:
    return DISPUTE if text.casefold() == DISPUTE else conventions.read_label(text)


def _read_retract(text: str) -> bool:
    if (answer := _ANSWERS.get(text.casefold())) is None:
        raise BadValue(f"{quote(text)} is not true or false (or 1 or 0, yes or no).")
    return answer


def _read_reason(text: str) -> str:
    if len(text) > MAX_OUTCOME_REASON:
        raise BadValue(f"A reason can have at most {MAX_OUTCOME_REASON} characters.", "too_long")
    return "" if text.casefold() in GAP_MARKS else mask_card_numbers(" ".join(text.split()))
