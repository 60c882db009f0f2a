"""Reading a value that someone has typed into a rule or a list."""

import re
import unicodedata

from reviewqueue.errors import Refusal
from reviewqueue.ingest.table import UNSTORABLE, quote
from reviewqueue.transactions.cards import is_card_number, mask_card_numbers, reduce_card
from reviewqueue.transactions.entities import entity_value, is_known, payments_with, shown_value
from reviewqueue.transactions.entity_types import CARD, EntityType
from reviewqueue.transactions.models import MAX_ENTITY_LENGTH

# How a rule's text names a card, whose number is not kept.
HASH_MARK = "#"
_HASH = re.compile(r"[0-9a-f]{32}")
# What people type for many values at once, which would match no payment.
_SEVERAL = {
    "email": (
        re.compile(r"^\*?@|[\s,;<>]"),
        'For a whole domain, write the rule: email ends with "@example.com"',
    ),
    "ip": (re.compile(r"[\s,;/*]"), 'For a range, write the rule: ip starts with "192.0.2."'),
}
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]*0")


def comparable(text: str) -> str:
    """Text is the same in any letter case, and 7.0 is 7."""
    if text.endswith("0") and _DECIMAL.fullmatch(text):
        return text.rstrip("0").removesuffix(".")
    return text.casefold()


def read_literal(entity: EntityType | None, text: str) -> tuple[str, str]:
    """As it is compared, and as it is shown. With no entity it is plain text."""
    text = text.strip()
    if not text or len(text) > MAX_ENTITY_LENGTH or UNSTORABLE.search(text):
        raise Refusal(f"A value is text of 1 to {MAX_ENTITY_LENGTH} characters.")
    if not entity:
        shown = mask_card_numbers(unicodedata.normalize("NFC", text))
        return comparable(shown), shown
    if _HASH.fullmatch(value := text.removeprefix(HASH_MARK)) and (value != text or entity is CARD):
        payment = payments_with(entity.column, value).first()
        if payment or value != text:
            return value, shown_value(payment, entity) if payment else f"token {value[:6]}"
    if (pattern := _SEVERAL.get(entity.name)) and pattern[0].search(text):
        raise Refusal(f"{quote(text)} is not one {entity.noun}. {pattern[1]}")
    if entity.attribute and not entity_value(entity, text):
        raise Refusal(f"{quote(text)} is no {entity.noun}, so it names nobody.")
    if entity is CARD or (not entity.attribute and is_card_number(entity.normalise(text))):
        if not (card := reduce_card(text)).hash:
            raise Refusal(f"{quote(text)} is not a whole card number, so it names no one card.")
        return card.hash, f"•••• {card.last4}" if card.last4 else f"token {card.hash[:6]}"
    if not is_known(text):
        raise Refusal(f"{quote(text)} is blank or masked, so it names nobody.")
    return entity_value(entity, text), mask_card_numbers(text)


def as_typed(value: str, shown: str) -> str:
    """Text that reads as this literal again."""
    if value == comparable(shown):
        return shown
    return HASH_MARK + value if _HASH.fullmatch(value) and value != shown else value
