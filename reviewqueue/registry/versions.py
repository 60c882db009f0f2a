"""Storing and loading model versions."""

import io
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.database.locks import pipeline_transaction, scoring_transaction
from reviewqueue.database.selects import built_once, only_row
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.registry.models import EXTERNAL, Challenger, ModelVersion, StoredModel, TrainingRun
from scoring.arrays import Ints
from scoring.models.model import Artifact, Model, UnusableModel, load, verify
from scoring.models.training import TrainingResult

ABANDONED_AFTER = timedelta(days=1)


class TrainingRows(NamedTuple):
    """The ids of the payments in each part of a version's training.

    A calibrated version is fitted on the other two parts as well. Its stored scores for those
    come from fits that ended before them.
    """

    fit: Ints
    calibration: Ints
    test: Ints


def external_version() -> ModelVersion:
    defaults = {"method": "Your own scores", "is_calibrated": False, "created_by": SYSTEM}
    return ModelVersion.objects.get_or_create(name=EXTERNAL, defaults=defaults)[0]


def store_draft(
    trained: TrainingResult,
    artifact: Artifact,
    rows: TrainingRows,
    reference: dict[str, Any],
    *,
    actor: str,
) -> ModelVersion:
    """Store a version that nobody sees until it is published."""
    with scoring_transaction():
        drafts = ModelVersion.objects.filter(name=None)
        drafts.filter(created_at__lt=timezone.now() - ABANDONED_AFTER).delete()
        draft = ModelVersion.objects.create(
            method=trained.method, is_calibrated=bool(trained.model.sigmoid), created_by=actor
        )
        StoredModel.objects.create(
            version=draft, rows=_packed(rows), reference=reference, **asdict(artifact)
        )
    return draft


def drop_model(version: ModelVersion, *, keeping_rows: Ints) -> None:
    """Figures still ask which of these payments it was trained on."""
    rows = TrainingRows._make(np.intersect1d(each, keeping_rows) for each in training_rows(version))
    StoredModel.objects.filter(pk=version.pk).update(content=b"", sha256="", rows=_packed(rows))


def _packed(rows: TrainingRows) -> bytes:
    packed = io.BytesIO()
    np.savez_compressed(packed, **rows._asdict())
    return packed.getvalue()


def publish_version(draft: ModelVersion, report: dict[str, Any]) -> None:
    """Name a draft, and make it the challenger."""
    with pipeline_transaction():
        draft.name = f"v{ModelVersion.objects.published().exclude(name=EXTERNAL).count() + 1}"
        draft.save()
        StoredModel.objects.filter(version=draft).update(report=report)
        actor = draft.created_by
        record_event(
            "model.trained", f"model:{draft.pk}", actor=actor, name=draft.name, method=draft.method
        )
        set_challenger(draft, actor=actor)


@built_once
def version_with_id(pk: int) -> QuerySet[ModelVersion]:
    return ModelVersion.objects.filter(pk=pk)


def challenger() -> ModelVersion | None:
    return version_with_id(chosen.pk).first() if (chosen := only_row(Challenger)) else None


def latest_draft() -> ModelVersion | None:
    return ModelVersion.objects.filter(name=None).order_by("pk").last()


def held_back() -> TrainingRun | None:
    """The schedule's run whose version failed its checks, while that is still in shadow."""
    run = TrainingRun.objects.filter(version__challenger__isnull=False).select_related("version")
    return next((each for each in run if each.failed_checks), None)


def set_challenger(version: ModelVersion | None, *, actor: str) -> None:
    with pipeline_transaction():
        Challenger.objects.all().delete()
        if version:
            Challenger.objects.create(version=version)
        record_event("model.challenger_set", "models", actor=actor, name=version and version.name)


def report_of(version: ModelVersion) -> dict[str, Any]:
    report: dict[str, Any] = StoredModel.objects.values_list("report", flat=True).get(
        version=version
    )
    return report


def reference_of(version: ModelVersion) -> dict[str, dict[str, Any]]:
    """Empty for `external`, which was not trained here."""
    return {} if version.is_external else _reference_once(version.pk, version.created_at)


def load_model(version: ModelVersion) -> Model:
    """The version's model. Raises `UnusableModel` if it is damaged or scores differently."""
    if isinstance(loaded := _load_once(version.pk, version.created_at), str):
        raise UnusableModel(loaded)
    return loaded


def usable_model(version: ModelVersion) -> Model | None:
    with suppress(UnusableModel):
        return None if version.is_external else load_model(version)
    return None


def fault_of(version: ModelVersion) -> str:
    """Why it cannot score, or a blank."""
    try:
        if not version.is_external:
            # This process may have loaded it while it was whole, and a worker after that.
            verify(_artifact(version.pk))
            load_model(version)
    except UnusableModel as fault:
        return str(fault)
    return ""


def training_rows(version: ModelVersion) -> TrainingRows:
    if version.is_external:
        return TrainingRows._make(np.empty(0, np.int64) for _ in TrainingRows._fields)
    packed = StoredModel.objects.values_list("rows", flat=True).get(version=version)
    with np.load(io.BytesIO(packed)) as parts:
        return TrainingRows(**parts)


# A version never changes. Its time is in the key because a draft's id can be used again.
@lru_cache(maxsize=3)
def _load_once(version_id: int, created_at: datetime) -> Model | str:
    """Or why whole bytes cannot score, which is slow to find and lasts as long as this process."""
    verify(artifact := _artifact(version_id))
    try:
        return load(artifact)
    except UnusableModel as fault:
        return str(fault)


def _artifact(version_id: int) -> Artifact:
    unpruned = StoredModel.objects.filter(pk=version_id, version__is_pruned=False)
    if not (stored := unpruned.defer("rows", "report", "reference").first()):
        raise UnusableModel("it is an old version, and has been pruned")
    return Artifact(bytes(stored.content), stored.sha256, stored.sklearn_version)


@lru_cache(maxsize=3)
def _reference_once(version_id: int, created_at: datetime) -> dict[str, dict[str, Any]]:
    stored = StoredModel.objects.filter(pk=version_id)
    return stored.values_list("reference", flat=True).first() or {}
