"""Checking a table of late outcomes."""

from collections.abc import Iterator
from functools import partial
from itertools import compress, count
from zoneinfo import ZoneInfo

from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.labels import Statement
from reviewqueue.transactions.models import DISPUTE, MAX_OUTCOME_REASON, LabelSource, Team, Truth
from reviewqueue.transactions.reading import values
from reviewqueue.transactions.reading.conventions import Conventions
from reviewqueue.transactions.reading.mappings import Mapping
from reviewqueue.transactions.reading.reasons import is_fraud_reason, reason_key
from reviewqueue.transactions.reading.table import BadValue, Problem, Table, quote
from reviewqueue.transactions.reading.times import TimeReader
from scoring.gaps import GAP_MARKS


def check_labels(
    table: Table, fields: dict[str, str], team: Team, usual_source: str, date_order: str
) -> Iterator[tuple[list[Statement], list[Problem]]]:
    conventions = Conventions(table, fields, Mapping(date_order=date_order))
    read_time = TimeReader(ZoneInfo(team.time_zone), lambda: conventions.date_order("labelled_at"))
    for chunk in table.chunks():
        checker = values.ColumnChecker(chunk, fields)
        ids = checker.read("id", values.read_id, required=True)
        labels = checker.read("label", partial(_read_label, conventions))
        sources = [each or usual_source for each in checker.read("source", values.read_source)]
        reasons = [each or "" for each in checker.read("reason", _read_reason)]
        times = checker.read("labelled_at", read_time)
        # Only an explicit null retracts: a cell that someone forgot must not erase a chargeback.
        nulls = chunk.nulls.get(fields.get("label", ""), set())

        statements = []
        for at in compress(count(), checker.are_good()):
            try:
                value = _value("" if at in nulls else labels[at], sources[at], reasons[at], team)
            except BadValue as fault:
                checker.reject(at, "reason" if reasons[at] else "label", fault)
            else:
                statements.append(
                    Statement(ids[at] or "", value, sources[at], times[at], reasons[at])
                )
        yield statements, checker.problems


def _value(label: str | None, source: str, reason: str, team: Team) -> str:
    """Only a fraud reason labels fraud. Any other is a dispute, which labels nothing."""
    if label is None and not reason:
        raise BadValue(
            "Give a reason or a label: fraud, legitimate, or null to retract.", "required"
        )
    # Beside a reason, null is how a program writes a label that was left out.
    if not reason or label not in (None, "", Truth.FRAUD):
        return label or ""
    is_fraud = team.outcome_reasons.get(reason_key(reason), is_fraud_reason(reason))
    # Lists of chargebacks often say "fraud" on every row, so there the label settles nothing.
    if is_fraud is None and (not label or source == LabelSource.CHARGEBACK):
        raise BadValue(
            f"It is not known whether the reason {quote(reason)} means fraud. "
            "An admin can say on the Outcomes page.",
            "ambiguous",
        )
    return DISPUTE if is_fraud is False else Truth.FRAUD.value


def _read_label(conventions: Conventions, text: str) -> str:
    # Only in lower case, since databases export an empty cell as NULL.
    if text == "null":
        return ""
    return DISPUTE if text.casefold() == DISPUTE else conventions.read_label(text)


def _read_reason(text: str) -> str:
    if len(text) > MAX_OUTCOME_REASON:
        raise BadValue(f"A reason can have at most {MAX_OUTCOME_REASON} characters.", "too_long")
    return "" if text.casefold() in GAP_MARKS else mask_card_numbers(" ".join(text.split()))
