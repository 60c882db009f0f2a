"""Storing and loading model versions."""

import io
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from reviewqueue.database import pipeline_transaction
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.registry.models import EXTERNAL, ModelVersion, StoredModel
from scoring.arrays import Ints
from scoring.model import Artifact, Model, load


class Rows(NamedTuple):
    """The ids of the payments in each part of a version's training."""

    fit: Ints
    calibration: Ints
    test: Ints


def external_version() -> ModelVersion:
    defaults = {"is_calibrated": False, "created_by": SYSTEM}
    return ModelVersion.objects.get_or_create(name=EXTERNAL, defaults=defaults)[0]


def store_version(
    artifact: Artifact, rows: Rows, report: dict[str, Any], *, actor: str
) -> ModelVersion:
    packed = io.BytesIO()
    np.savez_compressed(packed, **rows._asdict())
    with pipeline_transaction():
        version = ModelVersion.objects.create(
            name=f"v{StoredModel.objects.count() + 1}",
            is_calibrated=True,
            report=report,
            created_by=actor,
        )
        StoredModel.objects.create(version=version, rows=packed.getvalue(), **asdict(artifact))
        record_event(
            "model.trained",
            f"model:{version.pk}",
            actor=actor,
            name=version.name,
            sha256=artifact.sha256,
        )
    return version


def load_model(version: ModelVersion) -> Model:
    """The version's model. Raises `UnusableModel` if it is damaged or from another library."""
    stored = StoredModel.objects.filter(version=version)
    return _load_once(*stored.values_list("pk", "sha256").get())


def training_rows(version: ModelVersion) -> Rows:
    if version.is_external:
        return Rows._make(np.empty(0, np.int64) for _ in Rows._fields)
    packed = StoredModel.objects.values_list("rows", flat=True).get(version=version)
    with np.load(io.BytesIO(packed)) as parts:
        return Rows(**parts)


@lru_cache(maxsize=2)
def _load_once(version_id: int, sha256: str) -> Model:
    stored = StoredModel.objects.defer("rows").get(pk=version_id)
    return load(Artifact(bytes(stored.content), sha256, stored.sklearn_version))
