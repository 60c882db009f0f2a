"""Who else a block on a payment's card or device would turn away."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from reviewqueue.alerts.blocking import BLOCKED_FOR, USUALLY_BLOCKED
from reviewqueue.policy.models import ListEntry, in_force
from reviewqueue.transactions.entities import is_link, links_of
from reviewqueue.transactions.entity_types import EntityType, in_words
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Transaction, Truth

# Of each entity's payments, the latest.
MOST_LOOKED_AT = 1_000
# A payment since so long before the fraud may be an earlier try, so only a label vouches for it.
SAME_ATTACK = timedelta(days=1)
_PAYERS = ("customer", "email", "card")


class Sharing(NamedTuple):
    # Who have had a payment on the entities go through, and have no fraud known on them.
    good_customers: int
    # The entities have more payments than were looked at.
    has_more: bool

    def said(self, them: str) -> str:
        if not self.good_customers:
            none = f"No good customer shares {them}"
            return "There are too many payments to check" if self.has_more else none
        share = "customer shares" if self.good_customers == 1 else "customers share"
        return f"{'At least ' * self.has_more}{self.good_customers:,} good {share} {them}"


class BlockOffer(NamedTuple):
    entities: list[EntityType]
    sharing: Sharing

    @property
    def names(self) -> str:
        return ",".join(each.name for each in self.entities)

    @property
    def nouns(self) -> str:
        return in_words(each.noun for each in self.entities)

    @property
    def caption(self) -> str:
        return self.sharing.said("them" if self.entities[1:] else "it")

    @property
    def question(self) -> str:
        """A blank if there is nothing to ask."""
        if not any(self.sharing):
            return ""
        said = self.sharing.said(f"this {in_words((x.noun for x in self.entities), 'or')}")
        return f"{said}. A block turns them all away for {BLOCKED_FOR.days} days. Block anyway?"


def block_offer(payment: Transaction) -> BlockOffer | None:
    """None if it has nothing that is not blocked already."""
    usual = (each for each in links_of(payment) if each.name in USUALLY_BLOCKED)
    if not (values := {each: getattr(payment, each.column) for each in usual}):
        return None
    entries = ListEntry.objects.filter(
        in_force(timezone.now()), value__in=values.values(), named_list__is_blocklist=True
    )
    blocked = set(entries.values_list("named_list__entity", "value"))
    entities = [each for each, value in values.items() if (each.name, value) not in blocked]
    return BlockOffer(entities, sharing([payment], entities)) if entities else None


def sharing(payments: Sequence[Transaction], entities: Sequence[EntityType]) -> Sharing:
    rows: list[Any] = []
    has_more = False
    for column in (each.column for each in entities):
        values = {x for each in payments if is_link(x := getattr(each, column))}
        others = Transaction.objects.filter(**{f"{column}__in": values, f"{column}__gt": ""})
        found = others.order_by("-occurred_at").values_list(
            "external_id", "occurred_at", "decision__outcome", "status", *_PAYERS
        )[:MOST_LOOKED_AT]
        rows, has_more = [*rows, *found], has_more or len(found) == MOST_LOOKED_AT
    labels, said = labels_for({row[0] for row in rows}), defaultdict[str, set[str]](set)
    settled = min(each.occurred_at for each in payments) - SAME_ATTACK
    for id, at, outcome, status, *payers in rows:
        is_trusted = outcome in (None, "approve") and status == "authorised" and at < settled
        label = labels[id].value if id in labels else Truth.LEGITIMATE if is_trusted else ""
        said[_payer(id, *payers)].add(label)
    for each in payments:
        said[_payer(each.external_id, *(getattr(each, x) for x in _PAYERS))].add(Truth.FRAUD)
    good = sum(Truth.LEGITIMATE in each and Truth.FRAUD not in each for each in said.values())
    return Sharing(good, has_more)


def _payer(id: str, *payers: str) -> str:
    return next(filter(is_link, payers), id)
