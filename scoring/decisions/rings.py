"""Rings: payments by many new or fraudulent identities, joined by the entities that they share.

An identity is a payer with one card. What a household, an office or a parcel locker shares joins
nobody, because most of those who use it have done so for a while and brought no chargeback.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from scoring.arrays import Floats, Ints, Mask

# By then most frauds have been charged back.
NEW_DAYS = 30
# A ring's payments just before its first known fraud are no sign of honesty.
DAYS_BEFORE_FRAUD = 7
# An entity is public once it has this many honest identities, and this many to each fraud.
FEWEST_HONEST, HONEST_TO_A_FRAUD, NEW_TO_AN_HONEST = 5, 3, 2
# Of payers, or else of cards. Fewer will do if some are fraud.
FEWEST_IN_A_RING, FEWEST_WITH_FRAUD, FEWEST_FRAUDS = 5, 3, 2


class Uses(NamedTuple):
    """Every recent payment (n,) on some entities of one type."""

    entities: Ints
    identities: Ints
    # In days.
    ages: Floats
    went_through: Mask
    is_fraud: Mask
    is_legitimate: Mask


def links(uses: Uses) -> tuple[Mask, Mask]:
    """Which payments (n,) their entity joins to another, and which are by a suspect identity.

    >>> ages = np.array([90.0, 80, 2, 1])
    >>> yes, no = np.ones(4, bool), np.zeros(4, bool)
    >>> links(Uses(np.zeros(4, int), np.arange(4), ages, yes, no, no))[0].tolist()
    [False, False, True, True]
    """
    entities = pd.factorize(uses.entities)[0]
    users = pd.factorize(entities * (uses.identities.max(initial=0) + 1) + uses.identities)[0]
    entity_of = _greatest(users, entities).astype(np.int64)

    def on_its_entity(marked: Mask) -> Floats:
        counts: Floats = np.bincount(entity_of, marked)[entities]
        return counts

    known_for = _greatest(users, uses.ages * (uses.went_through & ~uses.is_fraud))
    has_fraud = _greatest(users, uses.is_fraud) > 0
    is_honest = (known_for > NEW_DAYS) & ~has_fraud
    honest, frauds, new = map(on_its_entity, (is_honest, has_fraud, ~is_honest & ~has_fraud))
    is_public = (honest >= FEWEST_HONEST) & (honest > HONEST_TO_A_FRAUD * frauds)
    is_public &= new <= NEW_TO_AN_HONEST * honest

    first_fraud = _greatest(entities, uses.ages * uses.is_fraud)[entities]
    # Such as the victim, on a stolen card.
    is_established = known_for[users] > np.maximum(NEW_DAYS, first_fraud + DAYS_BEFORE_FRAUD)
    is_suspect = ~is_public & ~uses.is_legitimate & (uses.is_fraud | ~is_established)
    is_joined = is_suspect & (np.bincount(entities, is_suspect)[entities] > 1)
    return is_joined, is_joined & (uses.is_fraud | ~is_established & ~is_honest[users])


def groups(payments: Ints, entities: Ints) -> Ints:
    """For links (m,) between payments and entities, numbered from 0: each link's group."""
    size = payments.max(initial=-1) + 1
    nodes = size + entities.max(initial=-1) + 1
    graph = coo_array((np.ones(len(payments), bool), (payments, size + entities)), (nodes, nodes))
    found: Ints = connected_components(graph, directed=False)[1][payments]
    return found


def are_rings(identities: Ints, suspects: Ints, frauds: Ints) -> Mask:
    """Given each group's identities, those that are suspect, and those with a known fraud."""
    has_fraud = (identities >= FEWEST_WITH_FRAUD) & (frauds >= FEWEST_FRAUDS)
    return (suspects >= FEWEST_IN_A_RING) | has_fraud


def _greatest(codes: Ints, values: Floats | Ints | Mask) -> Floats:
    greatest = np.zeros(codes.max(initial=-1) + 1)
    np.maximum.at(greatest, codes, values.astype(np.float64))
    return greatest
