"""Two other ways to store and score card rows, on SQLite with durable commits and no HTTP."""

import io
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import django
import numpy as np
import orjson
import pandas as pd
from django.conf import settings

from benchmarks.cards import fit_forest
from scoring.models.pipelines import PipelineConfig

INPUTS = [f"V{number}" for number in range(1, 29)]
DURABLE = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"


class Baseline(NamedTuple):
    take: Callable[[bytes], None]
    empty: Callable[[], object]

    def seconds_a_batch(self, bodies: list[bytes]) -> float:
        """The median, starting from an empty table."""
        self.empty()
        seconds = []
        for body in bodies:
            started = time.perf_counter()
            self.take(body)
            seconds.append(time.perf_counter() - started)
        return float(np.median(seconds))


def baseline(history: pd.DataFrame, folder: Path) -> Baseline:
    """DRF's `many=True`, `bulk_create`, the tutorial's forest and `bulk_update`."""
    database = {"NAME": folder / "baseline.sqlite3", "OPTIONS": {"init_command": DURABLE}}
    settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", **database}})
    django.setup()
    from django.db import connection, models, transaction
    from rest_framework import parsers, serializers

    fields = {
        "__module__": __name__,
        "Meta": type("Meta", (), {"app_label": "baseline"}),
        "reference": models.CharField(max_length=200, unique=True),
        "occurred_at": models.DateTimeField(),
        "amount": models.DecimalField(max_digits=14, decimal_places=2),
        "attributes": models.JSONField(),
        "score": models.FloatField(null=True),
    }
    payment: Any = type("Payment", (models.Model,), fields)
    with connection.schema_editor() as editor:
        editor.create_model(payment)

    class Row(serializers.Serializer[Any]):
        id = serializers.CharField(source="reference", max_length=200)
        occurred_at = serializers.DateTimeField()
        amount = serializers.DecimalField(14, 2)
        attributes = serializers.DictField(child=serializers.FloatField())

    forest, start = fit_forest(history), pd.Timestamp("2013-09-01", tz="UTC")

    def take(body: bytes) -> None:
        rows = Row(data=parsers.JSONParser().parse(io.BytesIO(body))["transactions"], many=True)
        rows.is_valid(raise_exception=True)
        stored = payment.objects.bulk_create(payment(**row) for row in rows.validated_data)
        columns = pd.DataFrame(
            {"Time": (each.occurred_at - start).total_seconds()}
            | each.attributes
            | {"Amount": float(each.amount)}
            for each in stored
        )
        for each, score in zip(stored, forest.predict_proba(columns)[:, 1], strict=True):
            each.score = score
        with transaction.atomic():
            payment.objects.bulk_update(stored, ["score"])

    return Baseline(take, lambda: payment.objects.all().delete())


def floor(history: pd.DataFrame, folder: Path) -> Baseline:
    """Parsing, boosted trees and `executemany`. Nothing is checked."""
    boosting = PipelineConfig([False] * (len(INPUTS) + 1), 0, 0, 7).boosting()
    boosting.fit(history[[*INPUTS, "Amount"]].to_numpy(), history["Class"])
    database = sqlite3.connect(folder / "floor.sqlite3")
    database.executescript(f"{DURABLE}; CREATE TABLE payment (id UNIQUE, at, amount, other, score)")

    def take(body: bytes) -> None:
        rows = orjson.loads(body)["transactions"]
        matrix = np.array([[*row["attributes"].values(), float(row["amount"])] for row in rows])
        scores = boosting.predict_proba(matrix)[:, 1].tolist()
        with database:
            database.executemany(
                "INSERT INTO payment VALUES (?, ?, ?, ?, ?)",
                [
                    (
                        row["id"],
                        row["occurred_at"],
                        row["amount"],
                        orjson.dumps(row["attributes"]),
                        score,
                    )
                    for row, score in zip(rows, scores, strict=True)
                ],
            )

    return Baseline(take, lambda: database.executescript("DELETE FROM payment"))
