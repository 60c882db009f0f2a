"""History features for any payments, stored or not, from windows cached in this process.

The work follows the batch and the weeks just before it, however long the table is.
"""

import threading
from collections import deque
from collections.abc import Collection

import numpy as np
import pandas as pd

from reviewqueue import money
from reviewqueue.database import chunked
from reviewqueue.transactions.history.arrays import ENTITY_COLUMNS, as_arrays, as_time, entity_codes
from reviewqueue.transactions.history.window import Window, purchases
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.team import current_team
from scoring.history import (
    BIN,
    MONTH,
    NO_ENTITY,
    PAYMENT_HORIZON,
    Frauds,
    Payments,
    history_columns,
)
from scoring.timeline import DAY

# A window reaches ahead, so that it serves the batches to come.
LOOK_AHEAD = 14 * DAY

# Two, so that a batch from long ago does not evict the present.
_windows: deque[Window] = deque(maxlen=2)
_lock = threading.Lock()


def history_features(frame: pd.DataFrame, entities: Collection[str]) -> pd.DataFrame:
    """A row for each row of a `read_payments` frame, in its order."""
    if not entities or frame.empty:
        return pd.DataFrame(index=range(len(frame)))
    payments = as_arrays(frame)
    in_order = np.argsort(payments.times, kind="stable")
    # Payments far apart get a window each, rather than one that holds all the time between.
    gaps = np.flatnonzero(np.diff(payments.times[in_order]) > PAYMENT_HORIZON) + 1
    parts, clusters = [], np.split(in_order, gaps)
    main = max(clusters, key=len)
    for rows in clusters:
        some = payments.at(rows)
        past, frauds, reaches_back_to = _past(
            int(some.times[0]), int(some.times[-1]), keep=rows is main
        )
        older = _seen_earlier(frame.iloc[rows], some, past, entities, reaches_back_to)
        past = Payments.joined([past, *older]) if older else past
        columns = history_columns(some, past, frauds, sorted(entities), unit=money.SCALE)
        parts.append(pd.DataFrame(columns, index=rows))
    return pd.concat(parts).sort_index()


def entities_in(frame: pd.DataFrame) -> set[str]:
    return {entity for entity in ENTITY_COLUMNS if entity_codes(frame[entity]).any()}


def forget_history() -> None:
    with _lock:
        _windows.clear()


def _past(start: int, end: int, *, keep: bool) -> tuple[Payments, Frauds, int]:
    team = current_team()
    with _lock:
        window = next((each for each in _windows if each.serves(start, end, team)), None)
        if window:
            window.top_up()
        else:
            window = Window(start - DAY, end + LOOK_AHEAD * keep, team)
        # A batch's few stragglers are not to evict the window that the next batch needs.
        if keep:
            if window in _windows:
                _windows.remove(window)
            _windows.append(window)
        return window.payments, window.frauds, window.reaches_back_to


def _seen_earlier(
    frame: pd.DataFrame, payments: Payments, past: Payments, entities: Collection[str], before: int
) -> list[Payments]:
    """A stand-in payment, just outside the window, for each entity that is older than it looks."""
    earlier = purchases(Transaction.objects.filter(occurred_at__lt=as_time(before)))
    if not earlier.exists():
        return []
    is_old = past.times <= payments.times[0] - MONTH
    stand_ins = []
    for entity in set(entities) - {BIN}:
        codes = payments.entities[entity]
        looks_new = (codes != NO_ENTITY) & ~pd.Series(codes).isin(
            past.entities[entity][is_old]
        ).to_numpy()
        for values in chunked(frame[entity][looks_new].unique().tolist()):
            # The comparison with "" lets the database use the entity's partial index.
            matching = earlier.filter(**{f"{entity}__in": values, f"{entity}__gt": ""})
            found = entity_codes(
                pd.Series(list(matching.values_list(entity, flat=True).distinct()))
            )
            zeros = np.zeros(len(found), np.int64)
            linked = dict.fromkeys(ENTITY_COLUMNS, zeros) | {entity: found}
            stand_ins.append(Payments(zeros + before - 1, zeros, linked))
    return stand_ins
