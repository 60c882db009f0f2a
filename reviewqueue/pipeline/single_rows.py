"""Checking the rows of single payments."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from reviewqueue.errors import BadRow, Refusal
from reviewqueue.features.history import lacks_history_at
from reviewqueue.ingest.checked import CheckedChunk
from reviewqueue.ingest.formats.json_columns import record_of
from reviewqueue.ingest.formats.json_reader import read_records
from reviewqueue.ingest.layouts.payments import Layout, payment_layout
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.payments import check_payments
from reviewqueue.ingest.rejects import kept_columns
from reviewqueue.transactions.organisation import current_organisation


class SentRow(NamedTuple):
    row: dict[str, Any]
    mapping: Mapping
    actor: str


class SinglePayment(NamedTuple):
    checked: CheckedChunk
    columns: list[str]
    actor: str

    @property
    def external_id(self) -> str:
        return str(self.checked.columns["external_id"][0])

    @property
    def is_slow_here(self) -> bool:
        """Its entities' whole past would be read from the database."""
        return lacks_history_at(self.checked.columns["occurred_at"][0])


def check_single(sent: SentRow) -> SinglePayment:
    (payment,) = _checked(_layout([sent]), [sent])
    return payment


def check_singles(sent: Sequence[SentRow]) -> list[SinglePayment | Refusal]:
    """Each comes out as it would alone. Ten good rows of one shape take little longer than one."""
    alike = defaultdict(list)
    for place, each in enumerate(sent):
        alike[record_of(each.row).keys, repr(each.mapping)].append(place)
    found: dict[int, SinglePayment | Refusal] = {}
    for places in (each for each in alike.values() if len(each) > 1):
        with suppress(Refusal):
            # A service's layout may merge one row with another.
            if not (layout := _layout(some := [sent[place] for place in places])).known:
                found |= zip(places, _checked(layout, some), strict=True)
    for place in set(range(len(sent))) - found.keys():
        try:
            found[place] = check_single(sent[place])
        except Refusal as refusal:
            found[place] = refusal
    return [found[place] for place in range(len(sent))]


def _layout(sent: Sequence[SentRow]) -> Layout:
    return payment_layout(read_records([_with_id(each.row) for each in sent]), sent[0].mapping)


def _with_id(row: dict[str, Any]) -> dict[str, Any]:
    """Made from its content, an id would take a second payment that is alike for a retry."""
    return row if "id" in map(str.casefold, record_of(row).keys) else row | {"id": None}


def _checked(layout: Layout, sent: Sequence[SentRow]) -> list[SinglePayment]:
    (checked,) = check_payments(layout, current_organisation())
    if checked.problems:
        raise BadRow([problem._asdict() for problem in checked.problems])
    columns = kept_columns(layout)
    return [SinglePayment(checked.alone(at), columns, each.actor) for at, each in enumerate(sent)]
