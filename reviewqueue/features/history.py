"""History features for any payments, stored or not, from windows cached in this process.

The work follows the batch and the weeks just before it, however long the table is.
"""

import threading
from collections import deque
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from django.db import connection

from reviewqueue import money
from reviewqueue.database.chunks import chunked
from reviewqueue.features.arrays import as_time
from reviewqueue.features.window import Window
from reviewqueue.transactions.models import OrganisationSettings, Transaction
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Ints, Mask
from scoring.features.history import BIN, PAYMENT_HORIZON, Entity, Frauds, Payments, history_columns
from scoring.features.timeline import DAY

# A window reaches ahead, so that it serves the batches to come.
LOOK_AHEAD = 14 * DAY

# Two, so that a batch from long ago does not evict the present.
_windows: deque[Window] = deque(maxlen=2)
_lock, _stragglers_lock = threading.Lock(), threading.Lock()


def history_features(
    payments: Payments,
    values: Mapping[str, Sequence[str]],
    entities: Collection[str],
    *,
    keep: bool = True,
) -> pd.DataFrame:
    """A row for each payment, in their order. `values` are each entity's, as they are stored.

    Unless more payments of these days will follow, do not `keep` their history.
    """
    organisation = current_organisation() if entities and len(payments.times) else None
    # A type that has been removed gets no columns, as if it had not been sent.
    known = known_entities(organisation) if organisation else []
    wanted = [each for each in known if each.name in entities]
    if not (organisation and wanted):
        return pd.DataFrame(index=range(len(payments.times)))
    in_order = np.argsort(payments.times, kind="stable")
    # Payments far apart get a window each, rather than one that holds all the time between.
    gaps = np.flatnonzero(np.diff(payments.times[in_order]) > PAYMENT_HORIZON) + 1
    clusters = np.split(in_order, gaps)
    main = max(clusters, key=len)
    parts = [
        _of_cluster(payments, values, wanted, organisation, rows, keep=keep and rows is main)
        for rows in clusters
    ]
    return pd.concat(parts).sort_index() if len(parts) > 1 else parts[0]


def _of_cluster(
    payments: Payments,
    values: Mapping[str, Sequence[str]],
    entities: list[Entity],
    organisation: OrganisationSettings,
    rows: Ints,
    *,
    keep: bool,
) -> pd.DataFrame:
    rows = np.sort(rows)
    some = payments.at(rows)
    past, frauds, begins = _past(
        int(some.times.min()), int(some.times.max()), organisation, keep=keep
    )

    def seen_earlier(column: str, places: Ints) -> Mask:
        return _were_seen([values[column][row] for row in rows[places].tolist()], column, begins)

    columns = history_columns(
        some, past, frauds, entities, unit=money.SCALE, seen_earlier=seen_earlier
    )
    names = pd.Index(list(columns), object)
    return pd.DataFrame(np.stack(list(columns.values())).T, rows, names, copy=False)


def known_entities(organisation: OrganisationSettings) -> list[Entity]:
    """In order of name, as a model's inputs are."""
    typed = (
        Entity(each.name, each.column, each.counts_cards) for each in organisation.all_entity_types
    )
    return sorted([*typed, Entity(BIN, BIN, counts_cards=True)])


def entities_in(payments: Payments) -> set[str]:
    known = known_entities(current_organisation())
    return {each.name for each in known if payments.entities[each.key].any()}


def forget_history() -> None:
    with _lock:
        _windows.clear()


def _past(
    start: int, end: int, organisation: OrganisationSettings, *, keep: bool
) -> tuple[Payments, Frauds, int]:
    with _lock:
        window = next((each for each in _windows if each.serves(start, end, organisation)), None)
        if window:
            window.top_up()
        elif keep:
            window = Window(start - DAY, end + LOOK_AHEAD, organisation, _windows)
        if window and keep:
            if window in _windows:
                _windows.remove(window)
            _windows.append(window)
        if window:
            return window.payments, window.frauds, window.reaches_back_to
    # A few stragglers are not to evict the window that checkout needs, or keep it waiting.
    with _stragglers_lock:
        window = Window(start - DAY, end, organisation, ())
        return window.payments, window.frauds, window.reaches_back_to


def _were_seen(values: list[str], column: str, before: int) -> Mask:
    """Whether each of these had one of the `purchases` before the window began."""
    at = connection.ops.adapt_datetimefield_value(as_time(before))
    found: set[str] = set()
    for some in chunked(set(values)):
        # A probe each, since a busy merchant's earlier payments are too many to read.
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT column1 FROM (VALUES {', '.join(['(%s)'] * len(some))}) AS wanted"
                f" WHERE (SELECT 1 FROM {Transaction._meta.db_table}"
                f" WHERE {column} = column1 AND {column} > '' AND occurred_at < %s"
                " AND amount >= 0 AND reporting_amount IS NOT NULL LIMIT 1) IS NOT NULL",
                [*some, at],
            )
            found.update(value for (value,) in cursor.fetchall())
    return np.array([value in found for value in values], bool)
