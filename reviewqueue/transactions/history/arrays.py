"""Payments as the integer columns that history features are computed from."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from reviewqueue.database import read_frame
from reviewqueue.transactions.cards import PLACEHOLDERS
from reviewqueue.transactions.entities import MASKED
from reviewqueue.transactions.models import ENTITIES, TransactionQuerySet
from scoring.arrays import Ints
from scoring.history import BIN, NO_ENTITY, Payments

# The stored column for each entity.
ENTITY_COLUMNS = {entity: entity for entity in ENTITIES} | {BIN: "card_first6"}


def read_payments(payments: TransactionQuerySet, **more_columns: str) -> pd.DataFrame:
    return read_frame(
        payments.converted(),
        id="pk",
        occurred_at="occurred_at",
        amount="reporting_amount",
        **ENTITY_COLUMNS,
        **more_columns,
    ).astype({"id": np.int64, "amount": np.int64})


def as_arrays(frame: pd.DataFrame) -> Payments:
    entities = {entity: entity_codes(frame[entity]) for entity in ENTITY_COLUMNS}
    return Payments(milliseconds(frame["occurred_at"]), frame["amount"].to_numpy(), entities)


def entity_codes(values: pd.Series) -> Ints:
    """A 64-bit hash of each value. A blank or masked one links nothing."""
    positions, distinct = pd.factorize(values.astype("str"))
    codes = pd.util.hash_array(distinct.to_numpy(object), categorize=False).view(np.int64)
    links_nothing = distinct.str.lower().isin(PLACEHOLDERS) | distinct.str.contains(MASKED)
    linked: Ints = np.where(links_nothing, NO_ENTITY, codes)[positions]
    return linked


def milliseconds(times: pd.Series) -> Ints:
    whole: Ints = times.dt.as_unit("us").astype(np.int64).to_numpy() // 1000
    return whole


def as_time(milliseconds: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=int(milliseconds))
