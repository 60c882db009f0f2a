"""The entities that link one payment to others."""

import ipaddress
import re
import unicodedata
from typing import NamedTuple

from django.db import connection

from reviewqueue.transactions.cards import hash_card_numbers, is_card_number, reduce_card
from reviewqueue.transactions.models import ENTITIES, Transaction, TransactionQuerySet
from scoring.features.gaps import GAP_WORDS, STAND_IN_WORDS

NAMED_ENTITIES = tuple(entity for entity in ENTITIES if entity != "card")
_MASKED = re.compile(
    r"\*\*|••|redacted|^[0-9](?:[.,][0-9]+)?e\+[0-9]{2}$"
    # A run of x that is no part of a name, as in 192.168.xxx.xxx. Email addresses have such names.
    r"|^(?!.*@).*(\bxxx\b|(?<![a-z])x{4}|x{6}|(?-i:[a-z]XXXX))|^(x{3,}|[a-z]x{4,}[a-z]?)@",
    re.IGNORECASE,
)
_STAND_IN = re.compile(
    r"[0 .:-]+|localhost"
    r"|(no[._-]?(e?mail|reply)|do[._-]?not[._-]?reply|none|null|unknown|guest|anonymous)@.*"
)
# A payment from one of these came by way of the shop's own proxy or network.
_OWN_NETWORKS = tuple(
    map(
        ipaddress.ip_network,
        (
            *("0.0.0.0/8", "127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"),
            *("169.254.0.0/16", "255.255.255.255/32", "::1/128", "fc00::/7", "fe80::/10"),
        ),
    )
)
_MIGHT_BE_OWN = re.compile(
    r"(?:::ffff:)?((?:0|10|127|169|172|192|255)\.[0-9.]+)(?::[0-9]+)?"
    r"|\[?([0:f][0-9a-f]*:[0-9a-f:]*)(?:\](?::[0-9]+)?)?"
)


def entity_value(entity: str, text: str) -> str:
    """As a payment holds it. Teams with no customer id often use the card number as one."""
    if entity == "card":
        return reduce_card(text).hash
    text = usual_spelling(entity, text)
    return reduce_card(text).hash if is_card_number(text) else hash_card_numbers(text)


def usual_spelling(entity: str, text: str) -> str:
    """pandas writes a column of whole numbers as 17.0 once it has a gap."""
    if text.endswith(".0") and text[:-2].isdecimal():
        return text[:-2]
    return unicodedata.normalize("NFC", text.lower() if entity == "email" else text)


def links_of(payment: Transaction) -> list[str]:
    """Its entities, without any that strangers could share."""
    return [entity for entity in ENTITIES if is_link(getattr(payment, entity))]


def is_link(value: str) -> bool:
    """Whether two payments that have this value have something in common."""
    return is_known(value) and not _is_stand_in(value.lower())


def is_known(value: str) -> bool:
    return value.lower() not in GAP_WORDS and not _MASKED.search(value)


def _is_stand_in(value: str) -> bool:
    if value in STAND_IN_WORDS or _STAND_IN.fullmatch(value):
        return True
    try:
        found = _MIGHT_BE_OWN.fullmatch(value)
        address = found and ipaddress.ip_address(found[1] or found[2])
    except ValueError:
        return False
    return address is not None and any(address in each for each in _OWN_NETWORKS)


def payments_with(column: str, value: str) -> TransactionQuerySet:
    # The comparison with "" lets the database use the column's partial index.
    return Transaction.objects.filter(**{column: value, f"{column}__gt": ""})


def payments_named(column: str, typed: str) -> TransactionQuerySet:
    return payments_with(column, entity_value(column, typed) if column in NAMED_ENTITIES else typed)


def linked_payments(payment: Transaction, entity: str) -> TransactionQuerySet:
    """Every payment with the same entity, this one included."""
    return payments_with(entity, getattr(payment, entity))


def shown_value(payment: Transaction, entity: str) -> str:
    """A card's hash means nothing to a reader, so its digits stand for it."""
    if entity != "card":
        return str(getattr(payment, entity))
    digits = f"{payment.card_first6} •••• {payment.card_last4}".strip()
    return digits if payment.card_last4 else f"token {payment.card[:6]}"


class Near(NamedTuple):
    """An entity's payments on each side of one, nearest first, as (id, the sender's id)."""

    earlier: list[tuple[int, str]]
    later: list[tuple[int, str]]


def near_payments(payment: Transaction, *, earlier: int, later: int) -> dict[str, Near]:
    """For each of the payment's entities, up to so many payments before and after it."""
    near = {entity: Near([], []) for entity in links_of(payment)}
    at = connection.ops.adapt_datetimefield_value(payment.occurred_at)
    # In SQL, since building fourteen queries in the ORM took a third of the alert page's time.
    parts, values = [], []
    for entity in near:
        for side, (sign, order, most) in enumerate((("<", "DESC", earlier), (">", "ASC", later))):
            parts.append(
                f"SELECT * FROM (SELECT '{entity}' AS entity, {side} AS side,"
                " occurred_at, id, external_id"
                f" FROM {Transaction._meta.db_table} WHERE {entity} = %s AND {entity} > ''"
                f" AND occurred_at {sign}= %s AND (occurred_at {sign} %s OR id {sign} %s)"
                f" ORDER BY occurred_at {order} LIMIT {most:d}) AS part"
            )
            values += [getattr(payment, entity), at, at, payment.pk]
    if parts:
        with connection.cursor() as cursor:
            cursor.execute(" UNION ALL ".join(parts), values)
            for entity, side, _, pk, external_id in sorted(cursor.fetchall()):
                near[entity][side].append((pk, external_id))
    for each in near.values():
        each.earlier.reverse()
    return near
