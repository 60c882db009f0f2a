"""Proposing columns by what exports usually call them. A person confirms each proposal."""

import re
from collections.abc import Collection, Mapping

from reviewqueue.ingest.mappings import TIME_OF_DAY
from reviewqueue.transactions.entity_types import FIELD_TYPES, ID_WORD

_PAYMENT = "(transaction|trans|txn|tx|payment|order|charge|purchase)"
_ZONE = r"(_?\(?utc\)?)?"
# For each field, patterns from the likeliest down.
USUAL_NAMES = {
    "id": (f"{_PAYMENT}_?{ID_WORD}", "(psp_?)?ref(erence)?"),
    "occurred_at": (
        f"({_PAYMENT}_?)?(date_?time|time_?stamp|created(_?(at|on|date))?|paid_?at){_ZONE}",
        f"({_PAYMENT}_?|creation_?|booking_?)?(date|day|datum){_ZONE}",
        f"({_PAYMENT}_?)?(time|when){_ZONE}",
    ),
    TIME_OF_DAY: (f"({_PAYMENT}_?)?(time(_?of_?day)?|clock){_ZONE}",),
    "amount": (
        rf"({_PAYMENT}_?)?(amount|amt|total|value|price|gross|sum|betrag)(_?\(?(in_)?(cents|minor(_units)?|[a-z]{{3}})\)?)?",
    ),
    "currency": (f"({_PAYMENT}_?)?(currency(_?code)?|ccy|curr?)",),
    **{name: each.usual_names for name, each in FIELD_TYPES.items()},
    "status": (f"{_PAYMENT}_?(status|state)",),
    "label": (r"(is_?)?(charge_?back|charged_?back|fraud_?(flag|label))\??", "class|target"),
    "labelled_at": ("(label(l?ed)?|chargeback|fraud)_?(at|date|time(stamp)?)",),
    "score": ("(risk|fraud|model)_?score",),
}
MINOR_UNITS = re.compile("cents|minor")


def guess_fields(columns: Mapping[str, str], settled: Mapping[str, str]) -> dict[str, str]:
    """Given columns by their normal names, proposals for the fields that are not settled."""
    guesses: dict[str, str] = {}
    for field, patterns in USUAL_NAMES.items():
        taken = {*settled.values(), *guesses.values()}
        free = {name: column for name, column in columns.items() if column not in taken}
        found = (free[name] for each in patterns for name in free if re.fullmatch(each, name))
        if field not in settled and (column := next(found, None)):
            guesses[field] = column
    return guesses


def count_usual_names(names: Collection[str]) -> int:
    patterns = [each for patterns in USUAL_NAMES.values() for each in patterns]
    return sum(any(re.fullmatch(each, name) for each in patterns) for name in names)
