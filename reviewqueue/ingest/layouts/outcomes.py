"""Deciding which column of a file of outcomes is which."""

import re

from reviewqueue.ingest.layouts.payments import SURE_NAMES, columns_of, refuse_without
from reviewqueue.ingest.table import Table, normal_name
from reviewqueue.transactions.models import LabelSource, Transaction

# For each field, patterns from the likeliest down.
NAMES = {
    "id": ("id", "(transaction|payment|charge|order)_?id"),
    "label": ("label", SURE_NAMES["label"].pattern),
    "retract": ("retract",),
    "source": ("source",),
    "reason": ("reason", "(chargeback_|dispute_)?reason(_?code)?"),
    "labelled_at": (
        "labell?ed_at",
        r"(chargeback|dispute|report)\w*?_(at|on|date|created).*",
        r"(date|created(_at)?)(_\(utc\))?",
    ),
}
HEADER_NAMES = {*NAMES, "transaction_id", "payment_id", "reason_code"}


def outcome_fields(table: Table) -> dict[str, str]:
    columns = columns_of(table)
    found = {
        field: [columns[name] for each in patterns for name in columns if re.fullmatch(each, name)]
        for field, patterns in NAMES.items()
    }
    fields = {field: candidates[0] for field, candidates in found.items() if candidates}
    needed = ("id",) if fields.keys() & {"reason", "retract"} else ("id", "label")
    if table.length and (missing := [field for field in needed if field not in fields]):
        refuse_without(missing, table, "Outcomes need the payment's id, and a label or a reason.")
    # A processor's export of disputes has an id of its own beside the payment's.
    if len(found["id"]) > 1 and (first := next(table.chunks(), None)):
        stored = Transaction.objects.filter
        fields["id"] = max(
            found["id"], key=lambda name: stored(external_id__in=first.columns[name]).count()
        )
    return fields


def source_by_names(table: Table) -> str:
    """For a file that names no source, and whose sender did not."""
    names = " ".join(map(normal_name, table.names))
    are_chargebacks = re.search("chargeback|dispute|reason_?code", names)
    return (LabelSource.CHARGEBACK if are_chargebacks else LabelSource.IMPORT).value
