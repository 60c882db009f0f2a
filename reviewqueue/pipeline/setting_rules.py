"""What each business setting may hold. The pages and the API both keep to these rules."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any
from zoneinfo import available_timezones

from django.db.models import Field

from reviewqueue.alerts.back_office import MOST_LINKS, read_link
from reviewqueue.alerts.models import MAX_VERDICT_REASON, Fallback, ReviewSettings, Topic
from reviewqueue.errors import BadRow, Refusal
from reviewqueue.ingest.fields.reasons import reason_key
from reviewqueue.ingest.layouts.payments import attribute_name
from reviewqueue.ingest.mappings import MAPPED_FIELDS
from reviewqueue.ingest.table import normal_name, quote
from reviewqueue.transactions.cards import CARD_COLUMN, mask_card_numbers
from reviewqueue.transactions.entity_types import (
    BUILT_IN,
    FIELD_TYPES,
    MAX_TYPE_NAME_LENGTH,
    SPARE_COLUMNS,
    Declaration,
)
from reviewqueue.transactions.models import MAX_OUTCOME_REASON, OrganisationSettings
from scoring.features.history import BIN

MOST_ENTRIES, MOST_COLUMNS = 5_000, 8
_CARD_PARTS = (BIN, "card_first6", "card_last4")
# No database stores these.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


class BadSettings(BadRow):
    """Nothing was saved."""


@dataclass(frozen=True)
class Number:
    least: float
    most: float
    is_whole: bool = False
    why_no_less: str = ""

    def __call__(self, value: object) -> float:
        kind = "a whole number" if self.is_whole else "a number"
        wanted = f"Must be {kind} from {self.least:,} to {self.most:,}."
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise Refusal(wanted)
        if value < self.least:
            raise Refusal(f"{wanted} {self.why_no_less}".strip())
        # Put this way round, it refuses NaN too.
        if not value <= self.most or (self.is_whole and value % 1):
            raise Refusal(wanted)
        return int(value) if self.is_whole else float(value)


@cache
def time_zones() -> list[str]:
    # These files lie among the zones, but name no place.
    return sorted(available_timezones() - {"localtime", "Factory", "posixrules"})


def reason_meanings(pairs: Iterable[tuple[str, bool]]) -> dict[str, bool]:
    """By each outcome reason as it is looked up, whether it means fraud."""
    return _one_each(pairs, reason_key)


def _one_each(pairs: Iterable[tuple[str, bool]], spelling: Callable[[str], str]) -> dict[str, bool]:
    found: dict[str, bool] = {}
    for name, value in sorted((spelling(name), value) for name, value in pairs):
        if name and found.setdefault(name, value) != value:
            raise Refusal(f"“{name}” is in both lists.")
    return found


def _currency(value: object) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z]{3}", value)):
        raise Refusal("Must be a three-letter code, such as EUR.")
    return value.upper()


def _time_zone(value: object) -> object:
    if value not in time_zones():
        raise Refusal("Must be the name of a time zone, such as Europe/Berlin.")
    return value


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise Refusal("Must be true or false.")
    return value


def _fallback(value: object) -> object:
    if value not in Fallback.values:
        raise Refusal(f"Must be one of {', '.join(Fallback.values)}.")
    return value


def _lines(value: object, longest: int = MAX_OUTCOME_REASON, most: int = MOST_ENTRIES) -> list[str]:
    """Pages show these one on each line."""
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        raise Refusal("Must be a list of strings.")
    lines = [each.strip() for each in value]
    if len(list(filter(None, lines))) > most:
        raise Refusal(f"There can be at most {most:,}.")
    if any(len(each) > longest for each in lines):
        raise Refusal(f"Each can have at most {longest} characters.")
    if any(len(each.splitlines()) > 1 or _UNSTORABLE.search(each) for each in lines):
        raise Refusal("Each must be one line of text.")
    return list(dict.fromkeys(filter(None, lines)))


def _switches(value: object) -> Iterable[tuple[str, bool]]:
    if not (isinstance(value, dict) and all(isinstance(each, bool) for each in value.values())):
        raise Refusal("Must be an object whose values are true or false.")
    _lines(list(value))
    return value.items()


def _topics(value: object) -> list[str]:
    if unknown := set(names := _lines(value)).difference(Topic.values):
        raise Refusal(f"{quote(min(unknown))} is not one of {', '.join(Topic.values)}.")
    return [each for each in Topic.values if each in names]


def _back_office_links(value: object) -> list[str]:
    return [line for line in _lines(value, most=MOST_LINKS) if read_link(line)]


def _impersonal_attributes(value: object) -> list[str]:
    names = set(map(normal_name, _lines(value)))
    if entities := names.intersection(
        each.name for each in FIELD_TYPES.values() if each.is_personal
    ):
        raise Refusal(f"A payment's {min(entities)} is always erased.")
    return sorted(names)


def _entity_types(value: object) -> list[Declaration]:
    if not isinstance(value, list):
        raise Refusal("Must be a list of objects.")
    if len(value) > len(SPARE_COLUMNS):
        raise Refusal(f"There can be at most {len(SPARE_COLUMNS)} types of your own.")
    types = list(map(_declaration, value))
    for one, other in combinations(types, 2):
        if one["name"] == other["name"]:
            raise Refusal(f"Two types are named {quote(one['name'])}.")
        if one["attribute"] == other["attribute"]:
            raise Refusal(f"Two types have the attribute {quote(one['attribute'])}.")
    return types


def _declaration(value: object) -> Declaration:
    given = {"attribute": "", "names_person": False} | value if isinstance(value, dict) else {}
    if {key: type(each) for key, each in given.items()} != Declaration.__annotations__:
        raise Refusal(
            "Each must be an object with a name, and may have an attribute, as strings, and "
            "names_person, as true or false."
        )
    name = mask_card_numbers(normal_name(str(given["name"])))
    if len(name) > MAX_TYPE_NAME_LENGTH or not re.fullmatch(r"[a-z][a-z0-9_]*(?<!_)", name):
        raise Refusal(
            f"A name has up to {MAX_TYPE_NAME_LENGTH} characters: a letter from a to z, and then "
            "such letters, digits and spaces."
        )
    (column,) = _lines([given["attribute"]]) or [name]
    attribute = mask_card_numbers(normal_name(attribute_name(column)))
    taken = {*MAPPED_FIELDS, *(each.name for each in BUILT_IN)}
    if name in {*taken, *(normal_name(each.noun) for each in BUILT_IN), *_CARD_PARTS}:
        raise Refusal(f"{quote(name)} is the name of a built-in type or a field. Choose another.")
    if attribute in taken or CARD_COLUMN.fullmatch(attribute):
        raise Refusal(f"{quote(attribute)} holds a built-in type or a field. Name an attribute.")
    return Declaration(name=name, attribute=attribute, names_person=bool(given["names_person"]))


_HOURS, _SHARE = Number(0.01, 10_000), Number(0, 1)
_ORGANISATION_RULES: dict[str, Callable[[object], Any]] = {
    "reporting_currency": _currency,
    "time_zone": _time_zone,
    "outcomes_complete_after_days": Number(0, 730, is_whole=True),
    "label_delay_days": Number(0, 730, is_whole=True),
    "retrain_every_days": Number(1, 730, is_whole=True),
    "promote_automatically": _switch,
    "input_overrides": lambda value: _one_each(_switches(value), str.casefold),
    "outcome_reasons": lambda value: reason_meanings(_switches(value)),
    "keep_personal_data_days": Number(
        60, 36_500, is_whole=True, why_no_less="Scoring reads the weeks before a payment."
    ),
    "keep_rejected_rows_days": Number(1, 36_500, is_whole=True),
    "impersonal_attributes": _impersonal_attributes,
    "entity_types": _entity_types,
}
_REVIEW_RULES: dict[str, Callable[[object], Any]] = {
    "hours_allowed": _HOURS,
    "expire_after_hours": _HOURS,
    "when_expired": _fallback,
    "when_unsure": _fallback,
    "silent_after_hours": _HOURS,
    "hold_after_fraud_days": Number(1, 365, is_whole=True),
    "max_declines_an_hour": Number(1, 10**9, is_whole=True),
    "muted_notifications": _topics,
    "second_review_share": _SHARE,
    "spot_check_share": _SHARE,
    "pattern_check_share": _SHARE,
    "verdict_reasons": lambda value: _lines(value, MAX_VERDICT_REASON),
    "queue_columns": lambda value: _lines(value, 60, MOST_COLUMNS),
    "back_office_links": _back_office_links,
}
RULES = _ORGANISATION_RULES | _REVIEW_RULES


def column_of(name: str) -> "Field[Any, Any]":
    column = (ReviewSettings if name in _REVIEW_RULES else OrganisationSettings)._meta.get_field(
        name
    )
    assert isinstance(column, Field)
    return column


def checked_changes(wanted: Mapping[str, object], present: Mapping[str, Any]) -> dict[str, Any]:
    """Those that differ from the present, as they are stored. Else raises `BadSettings`.

    None clears a setting, or restores its default if it cannot be empty.
    """
    changes, faults = {}, {}
    for name, value in wanted.items():
        try:
            if (checked := _checked(name, value)) != present[name]:
                changes[name] = checked
        except Refusal as refusal:
            faults[name] = str(refusal)
    if faults := faults or _clashes(changes, {**present, **changes}):
        raise BadSettings(
            [
                {"field": name, "code": "invalid" if name in RULES else "unknown", "message": text}
                for name, text in faults.items()
            ]
        )
    return changes


def _checked(name: str, value: object) -> object:
    if name not in RULES:
        raise Refusal(f"Not a known name. The names are {', '.join(RULES)}.")
    if value is None:
        return None if (column := column_of(name)).null else column.get_default()
    return RULES[name](value)


def _clashes(changes: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, str]:
    """Between a changed setting and another."""
    clashes = {}
    edited = changes.keys() & {"expire_after_hours", "hours_allowed"}
    if (
        edited
        and (expiry := after["expire_after_hours"])
        and expiry < (after["hours_allowed"] or 0)
    ):
        clashes[min(edited)] = "An alert cannot expire before it is overdue."
    kept, complete = after["keep_personal_data_days"], after["outcomes_complete_after_days"]
    edited = changes.keys() & {"keep_personal_data_days", "outcomes_complete_after_days"}
    if edited and kept and kept <= (complete or 0):
        clashes[min(edited)] = (
            f"Outcomes are complete only after {complete} days, and by then nothing would be "
            f"left for a model to learn from. Keep the data for longer than that, not {kept} days."
        )
    edited = changes.keys() & {"entity_types", "impersonal_attributes"}
    for each in after["entity_types"]:
        if edited and each["attribute"] in after["impersonal_attributes"]:
            clashes[min(edited)] = (
                f"{quote(each['attribute'])} cannot both hold an entity, which is always erased, "
                "and be among the attributes that identify nobody."
            )
    return clashes
