"""Reading the six weeks up to a moment, or a sample of them in a large shop."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Length

from reviewqueue import money
from reviewqueue.database.reading import Milliseconds
from reviewqueue.database.selects import Select, among
from reviewqueue.features.arrays import as_milliseconds
from reviewqueue.registry.attribute_columns import attribute_columns
from reviewqueue.registry.payers import payer_codes, without_stand_ins
from reviewqueue.transactions.entity_types import FIELD_TYPES
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Transaction, TransactionQuerySet, Truth
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Ints
from scoring.decisions.patterns.conditions import usable_columns
from scoring.decisions.patterns.sample import HOUR, NEVER, WEEKS, Sample
from scoring.features import columns as features
from scoring.features.history import column_name
from scoring.features.timeline import DAY

# From this week, and from the five before. Fewer are read where their attributes are long.
MOST_RECENT, MOST_EARLIER, USUAL_LENGTH = 25_000, 40_000, 600
MERCHANT, CARD_RANGE, EMAIL_DOMAIN = "Merchant", "Card range (BIN)", "Email domain"
FOLLOWED = tuple(name for name, each in FIELD_TYPES.items() if each.is_personal)
_BUCKETS, _SCATTER = 65_536, 40_503


class StoredSample(NamedTuple):
    sample: Sample
    ids: Ints
    amounts: Ints


def payments_between(start: datetime, end: datetime) -> TransactionQuerySet:
    usable = Transaction.objects.reviewable().converted().filter(erased_at=None)
    return usable.filter(occurred_at__gt=start, occurred_at__lte=end)


def read_sample(until: datetime) -> StoredSample:
    """There must be a payment in the last week."""
    organisation = current_organisation()
    week, start = (until - timedelta(weeks=each) for each in (1, WEEKS))
    lengths = payments_between(week, until).values_list(Length("attributes_json"), flat=True)[:100]
    room = USUAL_LENGTH / max(USUAL_LENGTH, *lengths)
    parts = _read(start, week, MOST_EARLIER * room), _read(week, until, MOST_RECENT * room)
    rows = pd.concat(parts).sort_values(["time", "pk"], ignore_index=True)
    ids, times, amounts = rows[["pk", "time", "reporting_amount"]].to_numpy(np.int64).T

    moments = pd.to_datetime(times, unit="ms", utc=True)
    attributes = attribute_columns(rows["attributes_json"].tolist())
    frame = pd.DataFrame(features.payment_columns(times, amounts / money.SCALE, attributes))
    del frame[features.HOUR]
    more = {
        HOUR: moments.tz_convert(ZoneInfo(organisation.time_zone)).hour,
        MERCHANT: rows["merchant"],
        CARD_RANGE: rows["card_first6"],
        EMAIL_DOMAIN: [each.partition("@")[2] for each in rows["email"].tolist()],
    }
    for entity in FOLLOWED:
        days = ((times - rows[f"last_{entity}"].astype(float)) / DAY).fillna(NEVER)
        is_given = without_stand_ins(rows[entity]).notna()
        more[column_name(entity, "days_since_last")] = days.where(is_given)
    sample = Sample(
        usable_columns(
            pd.concat([frame, pd.DataFrame(more)], axis=1), organisation.input_overrides
        ),
        (as_milliseconds(until) - times) / DAY,
        payer_codes(rows),
        rows["weight"].to_numpy(float),
        np.isin(ids, _frauds_among(ids)),
    )
    return StoredSample(sample, ids, amounts)


def _frauds_among(ids: Ints) -> list[int]:
    named = Transaction.objects.filter(among("pk", ids.tolist()), labels__value=Truth.FRAUD)
    by_name = dict(named.values_list("external_id", "pk"))
    return [by_name[id] for id, label in labels_for(by_name).items() if label.value == Truth.FRAUD]


def _read(start: datetime, end: datetime, most: float) -> pd.DataFrame:
    # Counted from the index alone, and sampled by id, so that the other rows are never read.
    count = Transaction.objects.filter(occurred_at__gt=start, occurred_at__lte=end).count()
    buckets = int(np.ceil(_BUCKETS * most / max(count, most)))
    payments = payments_between(start, end).alias(bucket=F("pk") * _SCATTER % _BUCKETS)
    plain = ("pk", "reporting_amount", "card_first6", *FIELD_TYPES, "attributes_json")
    worked_out = {"time": Milliseconds("occurred_at")} | {
        f"last_{entity}": _last_paid(entity) for entity in FOLLOWED
    }
    chosen = payments.filter(bucket__lt=buckets).values_list(*plain, *worked_out.values())
    columns: Sequence[Sequence[Any]] = Select.of(chosen).columns()
    named = dict(zip([*plain, *worked_out], map(list, columns), strict=True))
    return pd.DataFrame(named, dtype=object).assign(weight=_BUCKETS / buckets)


def _last_paid(entity: str) -> Subquery:
    """One probe of an index. The history cache would hold every payment of twelve weeks."""
    same = {entity: OuterRef(entity), f"{entity}__gt": ""}
    earlier = Transaction.objects.filter(**same, occurred_at__lt=OuterRef("occurred_at"))
    return Subquery(earlier.order_by("-occurred_at").values_list(Milliseconds("occurred_at"))[:1])
