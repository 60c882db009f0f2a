"""Links from a payment to the team's own systems, such as `Order https://shop.example/o/{id}`."""

import re
from typing import NamedTuple
from urllib.parse import quote

from reviewqueue.errors import Refusal
from reviewqueue.transactions.attributes import normal_name
from reviewqueue.transactions.entity_types import CARD, FIELD_TYPES
from reviewqueue.transactions.models import Transaction

MOST_LINKS = 8
_LINE = re.compile(r"(?:(.{1,40}?)[\s:=]+)?(https?://([^\s{}/?#]+)[/?#](?:\{[^{}]+\}|[^\s{}])*)")
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class BackOfficeLink(NamedTuple):
    name: str
    url: str


def read_link(line: str) -> BackOfficeLink:
    """A payment's values may not choose the host, since its sender wrote them."""
    found = _LINE.fullmatch(line)
    if not (found and _PLACEHOLDER.search(found[2])):
        raise Refusal(
            f"“{line[:80]}” needs a name and a web address, with a value in braces after its "
            "host. For example: Order https://shop.example/orders/{id}"
        )
    return BackOfficeLink(found[1] or found[3], found[2])


def links_to_back_office(payment: Transaction, lines: list[str]) -> list[BackOfficeLink]:
    """Those for which it has every value."""
    if not lines:
        return []
    values = {normal_name(name): value for name, value in payment.attributes_as_sent.items()}
    values |= {name: getattr(payment, name) for name in FIELD_TYPES if name != CARD.name}
    values |= {"id": payment.external_id, "card_last4": payment.card_last4}
    return [
        BackOfficeLink(name, _PLACEHOLDER.sub(lambda x: quote(values[normal_name(x[1])], ""), url))
        for name, url in map(read_link, lines)
        if all(values.get(normal_name(each)) for each in _PLACEHOLDER.findall(url))
    ]
