"""A ring as a graph of payments and the entities that join them, which a reader can widen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np

from reviewqueue.alerts.rings.models import Member, Ring
from reviewqueue.reports.results import Result, results_for
from reviewqueue.transactions.entities import link_named, linked_payments, links_of, shown_value
from reviewqueue.transactions.entity_types import EntityType
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation

MOST_DRAWN, MOST_ADDED, MOST_OPENED = 60, 15, 10
WIDTH, HEIGHT, MARGIN_X, MARGIN_Y = 900, 480, 80, 30

# A payment's id, and the name of one of its entities or a blank.
Opened = tuple[int, str]


class PaymentNode(NamedTuple):
    result: Result
    is_member: bool
    joined_by: list[str]
    x: int
    y: int


class EntityNode(NamedTuple):
    entity: EntityType
    value: str
    # One of its payments, by which to reach it.
    payment: Transaction
    payments: int
    x: int
    y: int


@dataclass(frozen=True)
class Graph:
    # Latest first.
    payments: list[PaymentNode]
    entities: list[EntityNode]
    edges: list[tuple[PaymentNode, EntityNode]]
    # The last that was opened.
    chosen: PaymentNode | EntityNode | None


def ring_of(payment: Transaction) -> Ring | None:
    return Ring.objects.filter(members__transaction=payment, dismissed_by="").first()


def latest_members(ring: Ring, most: int) -> list[Member]:
    members = ring.members.select_related("transaction__batch")
    return list(members.order_by("-transaction__occurred_at", "-pk")[:most])


def graph_of(ring: Ring, opened: Sequence[Opened] = ()) -> Graph:
    """Opening a payment adds its other entities, and opening an entity its other payments."""
    types = current_organisation().all_entity_types
    members = latest_members(ring, MOST_DRAWN)
    payments = {each.pk: each.transaction for each in members}
    nodes = {
        (entity, value): None
        for each in members
        for entity, value in links_of(each.transaction, types).items()
        if entity.name in each.joined_by.split()
    }
    chosen: object = None
    for pk, name in opened[-MOST_OPENED:]:
        if not (payment := Transaction.objects.select_related("batch").filter(pk=pk).first()):
            continue
        payments.setdefault(chosen := pk, payment)
        if entity := link_named(payment, name):
            nodes[chosen := (entity, getattr(payment, entity.column))] = None
            others = linked_payments(payment, entity).exclude(pk__in=payments)
            ids = list(others.order_by("-occurred_at").values_list("pk", flat=True)[:MOST_ADDED])
            payments |= Transaction.objects.select_related("batch").in_bulk(ids)
        else:
            nodes |= dict.fromkeys(x for x in links_of(payment, types).items() if x[0].is_personal)

    on_entity = defaultdict(list)
    for payment in payments.values():
        for node in links_of(payment, types).items():
            if node in nodes:
                on_entity[node].append(payment)
    places = _layout(list(payments), {node: [x.pk for x in its] for node, its in on_entity.items()})
    joined = dict(ring.members.filter(pk__in=payments).values_list("pk", "joined_by"))
    nouns = {each.name: each.noun for each in types}
    latest_first = sorted(payments.values(), key=lambda x: (x.occurred_at, x.pk), reverse=True)
    drawn: dict[object, PaymentNode] = {
        pk: PaymentNode(
            x,
            pk in joined,
            [nouns.get(name, name) for name in joined.get(pk, "").split()],
            *places[pk],
        )
        for x in results_for(latest_first)
        for pk in [x.payment.pk]
    }
    entities: dict[object, EntityNode] = {
        node: EntityNode(node[0], shown_value(its[0], node[0]), its[0], len(its), *places[node])
        for node, its in sorted(on_entity.items(), key=lambda each: -len(each[1]))
    }
    edges = [(drawn[x.pk], entities[node]) for node, its in on_entity.items() for x in its]
    return Graph(
        [*drawn.values()], [*entities.values()], edges, drawn.get(chosen) or entities.get(chosen)
    )


def _layout(
    payments: list[int], on_entity: dict[tuple[EntityType, str], list[int]]
) -> dict[object, tuple[int, int]]:
    graph = nx.Graph()
    graph.add_nodes_from(payments)
    graph.add_edges_from((pk, node) for node, ids in on_entity.items() for pk in ids)
    if not graph:
        return {}
    places = nx.spring_layout(graph, seed=1, iterations=120)
    points = np.array(list(places.values()))
    points = points - points.mean(axis=0)
    # Turned so that its length lies across the page.
    points = points @ np.linalg.svd(points, full_matrices=len(points) < 2)[2].T
    shares = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    pixels = (MARGIN_X, MARGIN_Y) + shares * (WIDTH - 2 * MARGIN_X, HEIGHT - 2 * MARGIN_Y)
    return {node: (x, y) for node, (x, y) in zip(places, pixels.astype(int).tolist(), strict=True)}
