"""The entities that link one payment to others."""

import re

from reviewqueue.transactions.cards import PLACEHOLDERS
from reviewqueue.transactions.models import ENTITIES, Transaction, TransactionQuerySet

MASKED = r"\*\*|••|xxxx|XXXX|(?i:\bxxx\b|redacted)"


def links_of(payment: Transaction) -> list[str]:
    """Its entities, without any whose value is blank or masked."""
    values = {entity: getattr(payment, entity) for entity in ENTITIES}
    return [
        entity
        for entity, value in values.items()
        if value.lower() not in PLACEHOLDERS and not re.search(MASKED, value)
    ]


def payments_with(column: str, value: str) -> TransactionQuerySet:
    # The comparison with "" lets the database use the column's partial index.
    return Transaction.objects.filter(**{column: value, f"{column}__gt": ""})


def linked_payments(payment: Transaction, entity: str) -> TransactionQuerySet:
    """Every payment with the same entity, this one included."""
    return payments_with(entity, getattr(payment, entity))


def shown_value(payment: Transaction, entity: str) -> str:
    """A card's hash means nothing to a reader, so its digits stand for it."""
    if entity != "card":
        return str(getattr(payment, entity))
    digits = f"{payment.card_first6} •••• {payment.card_last4}".strip()
    return digits if payment.card_last4 else f"token {payment.card[:6]}"
