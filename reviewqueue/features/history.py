"""History features for any payments, stored or not, from windows cached in this process.

The work follows the batch and the weeks just before it, however long the table is.
"""

import threading
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue import money
from reviewqueue.database.chunks import chunked
from reviewqueue.database.reading import Milliseconds
from reviewqueue.database.selects import built_once
from reviewqueue.features.arrays import as_milliseconds, as_time
from reviewqueue.features.stored_past import StoredPast
from reviewqueue.features.window import Window
from reviewqueue.transactions.models import OrganisationSettings, Transaction
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Ints, Mask
from scoring.features.frames import Arrays
from scoring.features.history import BIN, PAYMENT_HORIZON, Entity, Payments
from scoring.features.history_columns import history_columns
from scoring.features.timeline import DAY

# A window reaches ahead, so that it serves the batches to come.
LOOK_AHEAD = 14 * DAY

# For more payments than this, a window is quicker than reading each entity's past.
MOST_WITHOUT_A_WINDOW = 100
# So many single payments in a minute, mostly of other days, are no stragglers.
A_REPLAY = 30

# Two, so that a batch from long ago does not evict the present.
_windows: deque[Window] = deque(maxlen=2)
# Held while a window is made. Whoever can do without that window never waits for it.
_loading = threading.Lock()


def history_features(
    payments: Payments,
    values: Mapping[str, Sequence[str]],
    entities: Collection[str],
    *,
    keep: bool = True,
) -> Arrays:
    """Columns in the payments' order. `values` are each entity's, as they are stored.

    Unless more payments of these days will follow, do not `keep` their history.
    """
    organisation = current_organisation() if entities and len(payments.times) else None
    # A type that has been removed gets no columns, as if it had not been sent.
    known = known_entities(organisation) if organisation else []
    wanted = [each for each in known if each.name in entities]
    if not (organisation and wanted):
        return {}
    if np.ptp(payments.times) <= PAYMENT_HORIZON:
        return _of_cluster(payments, values, wanted, organisation, keep=keep)
    in_order = np.argsort(payments.times, kind="stable")
    # Payments far apart get a window each, rather than one that holds all the time between.
    gaps = np.flatnonzero(np.diff(payments.times[in_order]) > PAYMENT_HORIZON) + 1
    clusters = np.split(in_order, gaps)
    main, columns = max(clusters, key=len), Arrays()
    for rows in clusters:
        texts = {each.key: [values[each.key][row] for row in rows.tolist()] for each in wanted}
        some, is_kept = payments.at(rows), keep and rows is main
        for name, column in _of_cluster(some, texts, wanted, organisation, keep=is_kept).items():
            columns.setdefault(name, np.empty(len(in_order), column.dtype))[rows] = column
    return columns


def _of_cluster(
    payments: Payments,
    values: Mapping[str, Sequence[str]],
    entities: list[Entity],
    organisation: OrganisationSettings,
    *,
    keep: bool,
) -> Arrays:
    texts = {each.key: values[each.key] for each in entities}
    past = _past(payments, texts, organisation, keep=keep)

    def seen_earlier(places: Mapping[str, Ints]) -> dict[str, Mask]:
        wanted = {key: [texts[key][at] for at in some.tolist()] for key, some in places.items()}
        return _were_seen(wanted, past.reaches_back_to)

    return history_columns(
        payments,
        lambda each: past.of(each.key, payments.entities[each.key]),
        entities,
        unit=money.SCALE,
        seen_earlier=seen_earlier,
    )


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
    _windows.clear()


def prepare_history(entities: Collection[str]) -> None:
    """Keep the windows that single payments need, with an index for each of these entities.

    One is around the latest payment. A replay of earlier days gets the other.
    """
    organisation, now = current_organisation(), timezone.now()
    keys = [each.key for each in known_entities(organisation) if each.name in entities]
    if not keys:
        forget_history()
        return
    since = as_milliseconds(now - timedelta(minutes=1))
    recent = sorted(
        (at,) for at, is_single, came in _last_stored().rows() if is_single and came > since
    )
    usual = [recent[A_REPLAY // 2]] if len(recent) == A_REPLAY else []
    for (moment,) in [*usual, *_latest_time(now).rows()]:
        # It moves on a day before it must, so that no payment finds it gone.
        _kept_window(moment, moment + DAY, organisation).index(keys)


def lacks_history_at(time: datetime) -> bool:
    """Whether this process keeps windows, and none is ready for a payment of this time."""
    moment, windows = as_milliseconds(time), tuple(_windows)
    is_covered = any(each.start <= moment <= each.end for each in windows)
    return not is_covered and (bool(windows) or _loading.locked())


@built_once
def _last_stored() -> QuerySet[Transaction, Any]:
    return Transaction.objects.order_by("-pk").values_list(
        Milliseconds("occurred_at"), "batch__is_single", Milliseconds("batch__received_at")
    )[:A_REPLAY]


@built_once
def _latest_time(now: datetime) -> QuerySet[Transaction, Any]:
    earlier = Transaction.objects.filter(occurred_at__lte=now).order_by("-occurred_at")
    return earlier.values_list(Milliseconds("occurred_at"))[:1]


def _past(
    payments: Payments,
    values: Mapping[str, Sequence[str]],
    organisation: OrganisationSettings,
    *,
    keep: bool,
) -> Window | StoredPast:
    start, end = int(payments.times.min()), int(payments.times.max())
    if keep:
        return _kept_window(start, end, organisation)
    if window := _current_window(start, end, organisation):
        return window
    if len(payments.times) <= MOST_WITHOUT_A_WINDOW:
        return StoredPast(start, end, values, organisation.label_delay_days)
    with _loading:
        return Window(start, end, organisation, ())


def _current_window(start: int, end: int, organisation: OrganisationSettings) -> Window | None:
    serving = (each for each in tuple(_windows) if each.serves(start, end, organisation))
    return next((each for each in serving if each.top_up()), None)


def _kept_window(start: int, end: int, organisation: OrganisationSettings) -> Window:
    with _loading:
        window = _current_window(start, end, organisation)
        for each in tuple(_windows):
            if each is not window and each.serves(start, end, organisation) and not each.top_up():
                _windows.remove(each)
        if not window:
            window = Window(start - DAY, end + LOOK_AHEAD, organisation, tuple(_windows))
            _windows.append(window)
            window.top_up()
        elif window is _windows[0]:
            _windows.rotate()
        return window


def _were_seen(values: Mapping[str, list[str]], before: int) -> dict[str, Mask]:
    """By column, whether each of these had one of the `purchases` before the window began."""
    at = connection.ops.adapt_datetimefield_value(as_time(before))
    found: set[tuple[str, str]] = set()
    for some in chunked((column, each) for column in values for each in set(values[column])):
        selects, parameters = [], []
        for column, pairs in groupby(some, itemgetter(0)):
            theirs = [value for _, value in pairs]
            # A probe each, since a busy merchant's earlier payments are too many to read.
            selects.append(
                f"SELECT '{column}', column1 FROM (VALUES {', '.join(['(%s)'] * len(theirs))}) AS x"
                f" WHERE (SELECT 1 FROM {Transaction._meta.db_table}"
                f" WHERE {column} = column1 AND {column} > '' AND occurred_at < %s"
                " AND amount >= 0 AND reporting_amount IS NOT NULL LIMIT 1) IS NOT NULL"
            )
            parameters += [*theirs, at]
        with connection.cursor() as cursor:
            cursor.execute(" UNION ALL ".join(selects), parameters)
            found.update(cursor.fetchall())
    return {
        column: np.array([(column, each) in found for each in some], bool)
        for column, some in values.items()
    }
