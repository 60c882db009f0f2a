"""Columns that are read only when asked for: a version's scores, and a category's values."""

import json
import threading
from enum import IntEnum
from functools import cache
from typing import Any, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray

from reviewqueue.analytics.evidence.columns import Columns
from reviewqueue.database.reading import read_frame
from reviewqueue.ingest.table import normal_name
from reviewqueue.registry.models import ModelVersion, Score
from reviewqueue.registry.versions import training_rows
from reviewqueue.transactions.entity_types import BUILT_IN
from reviewqueue.transactions.models import Transaction, TransactionQuerySet
from scoring.arrays import Codes, Floats, Ints, Mask

FIELD_CATEGORIES = ("currency", *(each.column for each in BUILT_IN if not each.is_personal))
KEPT_VERSIONS, KEPT_CATEGORIES = 4, 12
_ROWS_AT_ONCE = 100_000

K = TypeVar("K")
V = TypeVar("V")


class Part(IntEnum):
    """A payment's part in a version's training."""

    NONE = 0
    TEST = 1
    CALIBRATION = 2
    FIT = 3


class Extras:
    """Shared by successive snapshots, in all of which a payment keeps its row."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._scores: dict[int, tuple[Floats, int]] = {}
        self._parts: dict[int, Codes] = {}
        self._last_trained_on: dict[int, int] = {}
        self._categories: dict[str, tuple[NDArray[np.int32], dict[str, int]]] = {}

    def scores(self, version: ModelVersion, columns: Columns, last_score: int) -> Floats:
        """NaN where the version has not scored."""
        with self._lock:
            scores, seen = self._scores.get(version.pk, (np.empty(0), 0))
            if seen < last_score or len(scores) < len(columns):
                new = Score.objects.filter(version=version, pk__gt=seen, pk__lte=last_score)
                frame = read_frame(new, id="transaction", value="value")
                rows, is_held = columns.find(frame["id"].to_numpy(np.int64))
                scores = _padded(scores, len(columns), np.nan)
                scores[rows] = frame["value"][is_held]
            _keep(self._scores, version.pk, (scores, max(seen, last_score)), KEPT_VERSIONS)
            return scores[: len(columns)]

    def parts(self, version: ModelVersion, columns: Columns) -> Codes:
        with self._lock:
            if (parts := self._parts.get(version.pk)) is None:
                parts = np.zeros(len(columns), np.int8)
                for name, ids in training_rows(version)._asdict().items():
                    parts[columns.find(ids)[0]] = Part[name.upper()]
            _keep(self._parts, version.pk, parts, KEPT_VERSIONS)
            return _padded(parts, len(columns), Part.NONE)[: len(columns)]

    def were_trained_on(self, version_id: int, ids: Ints) -> Mask:
        """Which of these payments the version was fitted or calibrated on."""
        with self._lock:
            if ids.min() > self._last_trained_on.get(version_id, np.inf):
                return np.zeros(len(ids), bool)
            rows = training_rows(ModelVersion.objects.get(pk=version_id))
            seen = np.concatenate([rows.fit, rows.calibration])
            self._last_trained_on[version_id] = int(seen.max(initial=0))
            return np.isin(ids, seen)

    def having(self, name: str, value: str, columns: Columns) -> Mask:
        """The payments whose attribute, currency or merchant has this value, in any letter case."""
        name = normal_name(name)
        with self._lock:
            codes, known = self._categories.get(name, (np.empty(0, np.int32), {}))
            parts = [codes]
            for start in range(len(codes), len(columns), _ROWS_AT_ONCE):
                ids = columns.ids[start : start + _ROWS_AT_ONCE]
                payments = Transaction.objects.filter(pk__range=(ids[0], ids[-1]))
                texts = dict(_values_of(name, payments))
                found = (texts.get(pk, "").casefold() for pk in ids.tolist())
                parts.append(
                    np.fromiter((known.setdefault(t, len(known)) for t in found), np.int32)
                )
            codes = np.concatenate(parts) if len(parts) > 1 else codes
            _keep(self._categories, name, (codes, known), KEPT_CATEGORIES)
            matching: Mask = codes[: len(columns)] == known.get(value.casefold(), -1)
            return matching


def category_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _values_of(name: str, payments: TransactionQuerySet) -> list[tuple[int, str]]:
    if name in FIELD_CATEGORIES:
        return list(payments.values_list("pk", name))
    found, is_it = [], cache(lambda sent: normal_name(sent) == name)
    for pk, text in payments.values_list("pk", "attributes_json"):
        attributes = orjson.loads(text)
        if sent := name if name in attributes else next(filter(is_it, attributes), None):
            found.append((pk, category_text(attributes[sent])))
    return found


def _padded(values: NDArray[Any], length: int, blank: float) -> NDArray[Any]:
    """A copy that is at least this long."""
    return np.concatenate([values, np.full(max(length - len(values), 0), blank, values.dtype)])


def _keep(recent: dict[K, V], key: K, value: V, most: int) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > most:
        del recent[next(iter(recent))]
