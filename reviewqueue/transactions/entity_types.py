"""Every type of entity that links one payment to others, with all its traits."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass


def _text(text: str) -> str:
    """pandas writes a column of whole numbers as 17.0 once it has a gap."""
    if text.endswith(".0") and text[:-2].isdecimal():
        return text[:-2]
    return unicodedata.normalize("NFC", text)


@dataclass(frozen=True)
class EntityType:
    # In the API, rules, addresses and the names of model inputs.
    name: str
    # In sentences.
    noun: str
    # Patterns for what files call it, from the likeliest down.
    usual_names: tuple[str, ...] = ()
    # Gives every spelling of one value the same text.
    normalise: Callable[[str], str] = _text
    # Erasure and retention blank it.
    is_personal: bool = True
    # A person can be erased by it. An address or a device may be a household's.
    names_person: bool = False
    # Of those that a payment has, the one with the lowest rank says who paid.
    payer_rank: int | None = None
    # The alert page shows the earlier payments and the habits of the first of these.
    has_timeline: bool = False
    # After a confirmed fraud, other payments that share it are held.
    holds_after_fraud: bool = False
    # Alerts that share it within a few days are one incident.
    joins_bursts: bool = False
    # Its history features include how many different cards were used with it.
    counts_cards: bool = False

    @property
    def column(self) -> str:
        """In the table of payments."""
        return self.name

    @property
    def title(self) -> str:
        return self.noun[0].upper() + self.noun[1:]


# Its number is reduced to a keyed hash and a few digits, so it is read and shown in its own way.
CARD = EntityType(
    "card",
    "card",
    ("card_?(fingerprint|token|hash|id)",),
    names_person=True,
    payer_rank=4,
    has_timeline=True,
    holds_after_fraud=True,
    joins_bursts=True,
)
ID_WORD = "(id|ref|reference|no|nr|num|number)"
# In the order that pages show them.
BUILT_IN = (
    EntityType(
        "customer",
        "customer",
        (f"(customer|cust|client|user|account|buyer|shopper|payer)(_?{ID_WORD})?",),
        names_person=True,
        payer_rank=1,
        has_timeline=True,
        counts_cards=True,
    ),
    CARD,
    EntityType(
        "merchant",
        "merchant",
        (f"(merchant|shop|store|seller|terminal|payee)(_?({ID_WORD}|name))?",),
        # It is the team's own side of a payment, and dashboards are filtered by it.
        is_personal=False,
    ),
    EntityType(
        "device",
        "device",
        ("device_?(id|fingerprint)",),
        payer_rank=3,
        holds_after_fraud=True,
        joins_bursts=True,
        counts_cards=True,
    ),
    EntityType(
        "ip",
        "IP address",
        ("((customer|client|shopper|remote)_?)?ip(_?addr(ess)?)?",),
        joins_bursts=True,
        counts_cards=True,
    ),
    EntityType(
        "email",
        "email address",
        ("((customer|user|shopper|buyer)_?)?e_?mail(_?address)?",),
        normalise=lambda text: _text(text.lower()),
        names_person=True,
        payer_rank=2,
        holds_after_fraud=True,
    ),
    EntityType("address", "address", ("(shipping|delivery|billing)_?(address|street)",)),
)
# Those that are fields of a payment, in files and in the API.
FIELD_TYPES = {each.name: each for each in BUILT_IN}
ENTITY_COLUMNS = tuple(each.column for each in BUILT_IN)
PERSONAL_COLUMNS = tuple(each.column for each in BUILT_IN if each.is_personal)


def noun_for(name: str) -> str:
    return next((each.noun for each in BUILT_IN if each.name == name), name)


def in_words(words: Iterable[str], last_joint: str = "and") -> str:
    """Such as "card, device and email"."""
    *most, last = words
    return f"{', '.join(most)} {last_joint} {last}" if most else last
