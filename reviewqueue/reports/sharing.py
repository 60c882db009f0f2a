"""Who else a block on a payment's card or device would turn away."""

from collections import defaultdict
from typing import NamedTuple

from django.utils import timezone

from reviewqueue.alerts.blocking import USUALLY_BLOCKED
from reviewqueue.policy.models import ListEntry, in_force
from reviewqueue.reports.payment_context import PaymentContext
from reviewqueue.transactions.entities import is_link
from reviewqueue.transactions.entity_types import EntityType, in_words
from reviewqueue.transactions.models import Transaction, Truth


class BlockOffer(NamedTuple):
    entities: list[EntityType]
    # Who have had a payment on them go through, and have no fraud known on them.
    good_customers: int
    # The entities have more payments than were looked at.
    has_more: bool

    @property
    def names(self) -> str:
        return ",".join(each.name for each in self.entities)

    @property
    def nouns(self) -> str:
        return in_words(each.noun for each in self.entities)


def block_offer(payment: Transaction, around: PaymentContext) -> BlockOffer | None:
    """None if it has nothing that is not blocked already."""
    links = [each for each in around.links if each.entity.name in USUALLY_BLOCKED]
    values = {each.entity.name: getattr(payment, each.entity.column) for each in links}
    entries = ListEntry.objects.filter(
        in_force(timezone.now()), value__in=values.values(), named_list__is_blocklist=True
    )
    blocked = set(entries.values_list("named_list__entity", "value")) if links else set()
    if not (links := [x for x in links if (x.entity.name, values[x.entity.name]) not in blocked]):
        return None
    others = Transaction.objects.filter(pk__in={pk for each in links for pk in each.payment_ids})
    rows = others.values_list(
        "external_id", "decision__outcome", "status", "customer", "email", "card"
    )
    said: dict[str, set[str]] = defaultdict(set)
    for id, outcome, status, *payers in rows:
        went_through = outcome in (None, "approve") and status == "authorised"
        label = around.labels.get(id) or (Truth.LEGITIMATE if went_through else "")
        said[next(filter(is_link, payers), id)].add(label)
    good = sum(Truth.LEGITIMATE in each and Truth.FRAUD not in each for each in said.values())
    return BlockOffer([each.entity for each in links], good, any(each.has_more for each in links))
