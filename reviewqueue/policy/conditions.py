"""The conditions of a review rule: reading them, wording them, and finding what meets them."""

import unicodedata
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
import orjson
import pandas as pd

from reviewqueue import money
from reviewqueue.analytics.categories import category_text
from reviewqueue.database.reading import read_frame
from reviewqueue.errors import Refusal
from reviewqueue.ingest.fields.amounts import read_amount
from reviewqueue.ingest.table import BadValue, normal_name, quote
from reviewqueue.transactions.cards import is_card_number, mask_card_numbers, reduce_card
from reviewqueue.transactions.entities import entity_value, is_known, payments_with, shown_value
from reviewqueue.transactions.entity_types import CARD, FIELD_TYPES, EntityType
from reviewqueue.transactions.models import MAX_ENTITY_LENGTH, TransactionQuerySet
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Mask

# What may be tested beside attributes, and its column.
FIELDS = {name: name for name in (*FIELD_TYPES, "card_first6", "currency")} | {
    "amount": "reporting_amount"
}
TESTS = {"in": "is", "not_in": "is not", "at_least": "is at least", "at_most": "is at most"}
MOST_VALUES, SHOWN_VALUES = 10_000, 3


class Condition(TypedDict):
    field: str
    test: str
    # As payments hold them, and as people know them.
    values: list[Any]
    shown: list[str]
    # Set if it tests an entity type that is read from an attribute, and not the attribute as sent.
    is_entity: NotRequired[bool]


def read_condition(field: str, test: str, text: str) -> Condition:
    """`text` has one value on each line. A card is kept as a keyed hash, as in payments."""
    field = mask_card_numbers(normal_name(field))
    lines = list(dict.fromkeys(filter(None, map(str.strip, text.splitlines()))))
    is_bound = test in ("at_least", "at_most")
    if not 0 < len(lines) <= (1 if is_bound else MOST_VALUES):
        raise Refusal(
            "Give one number."
            if is_bound
            else f"Give up to {MOST_VALUES:,} values, one on each line."
        )
    if is_bound and field in FIELDS.keys() - {"amount"}:
        raise Refusal(f"A {field} is no number, so it can only be, or not be, a value.")
    entity = None if is_bound else _entity_tested(field, lines)
    try:
        read = [_read_value(field, entity, line, is_bound) for line in lines]
    except BadValue as fault:
        raise Refusal(str(fault)) from None
    values, shown = map(list, zip(*read, strict=True))
    condition = Condition(field=field, test=test, values=values, shown=shown)
    if entity and entity.attribute:
        condition["is_entity"] = True
    return condition


def _entity_tested(field: str, lines: list[str]) -> EntityType | None:
    entity = {each.name: each for each in current_organisation().all_entity_types}.get(field)
    # An attribute with a type's name can still be tested for what links nobody, such as "n/a".
    if entity and entity.attribute == field and not any(entity_value(entity, x) for x in lines):
        return None
    return entity


def condition_text(condition: Condition) -> str:
    shown, more = condition["shown"][:SHOWN_VALUES], len(condition["shown"]) - SHOWN_VALUES
    values = (" or ".join(shown) or "someone who was erased") + f" or {more:,} more" * (more > 0)
    return f"{condition['field'].replace('_', ' ')} {TESTS[condition['test']]} {values}"


def read_for(conditions: Sequence[Condition], payments: TransactionQuerySet) -> pd.DataFrame:
    """The payments' `id`, and a column for each field that these conditions name."""
    names = {each["field"] for each in conditions if not each.get("is_entity")}
    columns = {f"field_{name}_": FIELDS[name] for name in names & FIELDS.keys()}
    attributes = names - FIELDS.keys()
    if linked := {each["field"] for each in conditions if each.get("is_entity")}:
        types = current_organisation().all_entity_types
        columns |= {f"entity_{each.name}_": each.column for each in types if each.name in linked}
    frame = read_frame(
        payments, id="pk", **columns, **({"attributes": "attributes_json"} if attributes else {})
    )
    if attributes:
        rows = list(map(orjson.loads, frame["attributes"].tolist()))
        spellings = {name: normal_name(name) for name in set().union(*rows)}
        for name in attributes:
            sent = [each for each, normal in spellings.items() if normal == name]
            values = (next((row[each] for each in sent if each in row), None) for row in rows)
            frame[f"field_{name}_"] = [
                "" if each is None else category_text(each) for each in values
            ]
    return frame


def meeting(conditions: Sequence[Condition], frame: pd.DataFrame) -> Mask:
    """The rows of a `read_for` frame that meet them all. A missing value meets no condition."""
    met = np.ones(len(frame), bool)
    for each in conditions:
        field, values = each["field"], each["values"]
        if (
            column := frame.get(f"{'entity' if each.get('is_entity') else 'field'}_{field}_")
        ) is None:
            # Its entity type has been removed.
            met[:] = False
        elif each["test"] == "at_least":
            met &= _numbers(column) >= values[0]
        elif each["test"] == "at_most":
            met &= _numbers(column) <= values[0]
        else:
            is_listed = (
                column.isin(values)
                if field in FIELDS or each.get("is_entity")
                else _comparable(column).isin(_comparable(pd.Series(values)))
            )
            met &= (is_listed == (each["test"] == "in")).to_numpy() & (column != "").to_numpy()
            if field in FIELD_TYPES:
                # A rule may name a value that links nobody, such as a guest's customer 0.
                met &= column.isin(filter(is_known, column.unique())).to_numpy()
    return met


def _read_value(
    field: str, entity: EntityType | None, text: str, is_bound: bool
) -> tuple[object, str]:
    if len(text) > MAX_ENTITY_LENGTH:
        raise BadValue(f"A value can have at most {MAX_ENTITY_LENGTH} characters.")
    if field == "amount":
        if "," in text:
            raise BadValue("Write an amount with no commas, as in 1000.50.")
        units = read_amount(text).units
        return units, money.to_text(units)
    if is_bound:
        if not np.isfinite(number := _numbers(pd.Series([text]))[0]):
            raise BadValue(f"{quote(text)} is not a number such as 12.5.")
        return float(number), mask_card_numbers(text)
    if entity:
        return _read_entity(entity, text)
    kept = unicodedata.normalize("NFC", text.upper() if field == "currency" else text)
    return mask_card_numbers(kept), mask_card_numbers(text)


def _read_entity(entity: EntityType, text: str) -> tuple[str, str]:
    if entity is CARD and (stored := payments_with(CARD.column, text).first()):
        return text, shown_value(stored, CARD)
    if entity.attribute and not entity_value(entity, text):
        raise BadValue(f"{quote(text)} is no {entity.noun}, so it names nobody.")
    if entity is CARD or (not entity.attribute and is_card_number(entity.normalise(text))):
        if not (card := reduce_card(text)).hash:
            raise BadValue(f"{quote(text)} is not a whole card number, so it names no one card.")
        return card.hash, f"•••• {card.last4}" if card.last4 else f"token {card.hash[:6]}"
    if not is_known(text):
        raise BadValue(f"{quote(text)} is blank or masked, so it names nobody.")
    return entity_value(entity, text), mask_card_numbers(text)


def _numbers(column: pd.Series) -> Any:
    return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)


def _comparable(texts: pd.Series) -> pd.Series:
    """An attribute is the same in any letter case, and 7.0 is 7."""
    return texts.astype("str").str.casefold().str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
