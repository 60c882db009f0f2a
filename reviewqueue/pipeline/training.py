"""Training a model version on the stored labels."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from reviewqueue import money
from reviewqueue.database import chunked, pipeline_transaction
from reviewqueue.errors import Refusal
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.proposals import Sample
from reviewqueue.progress import Progress, silent
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.scores import compute_scores, model_columns, store_scores
from reviewqueue.registry.versions import Rows, store_version
from reviewqueue.transactions.frames import labelled_frame
from reviewqueue.transactions.models import Transaction
from scoring.arrays import FRAUD, UNKNOWN
from scoring.metrics import Ranking
from scoring.model import dump, load
from scoring.training import CannotTrain, Trained, ranking_quality, train

SEED = 7


def train_version(*, actor: str, progress: Progress = silent) -> ModelVersion:
    """Train and store a version, and score the payments it was not fitted on. None goes live."""
    progress("Reading labels", 0, None)
    labelled = labelled_frame(Transaction.objects.all())
    rows = _fair_rows(labelled)
    columns = _read_columns(rows["id"], progress)

    progress("Fitting", 0, None)
    try:
        trained = train(
            columns, (rows["label"] == FRAUD).to_numpy(), rows["occurred_at"], seed=SEED
        )
    except CannotTrain as reason:
        raise Refusal(f"Cannot train: {reason}") from None

    unseen = slice(trained.split.fit.stop, None)
    scores = trained.model.score(columns.iloc[unseen])
    artifact = dump(trained.model)
    if not np.array_equal(load(artifact).score(columns.iloc[unseen]), scores):
        raise Refusal("The saved model gave different scores when reloaded, so it was discarded.")
    rows.loc[rows.index[unseen], "score"] = scores

    parts = {name: rows.iloc[getattr(trained.split, name)] for name in Rows._fields}
    ids = Rows(**{name: part["id"].to_numpy() for name, part in parts.items()})
    set_aside = int((labelled["label"] != UNKNOWN).sum()) - len(rows)
    version = store_version(artifact, ids, _report(trained, parts, set_aside), actor=actor)
    _score_stored_payments(version, ids, progress)
    return version


def _fair_rows(labelled: pd.DataFrame) -> pd.DataFrame:
    if labelled["fair"].any():
        return labelled[labelled["fair"]].reset_index(drop=True)
    if rateless := Transaction.objects.filter(reporting_amount=None).count():
        raise Refusal(
            f"Cannot train: {rateless:,} payments wait for a rate. Set it under Settings."
        )
    known = labelled["label"][labelled["label"] != UNKNOWN]
    if known.empty:
        raise Refusal(
            "Cannot train: no stored payment has a label. "
            "Import history with a label column: `import_transactions FILE --history`."
        )
    frauds = int((known == FRAUD).sum())
    raise Refusal(
        f"Cannot train: the labels ({frauds:,} fraud, {len(known) - frauds:,} legitimate) are no "
        "fair sample, as chargebacks or verdicts alone never are. Import history that labels both "
        "classes, ordinary legitimate payments included."
    )


def _read_columns(ids: pd.Series, progress: Progress) -> pd.DataFrame:
    parts, done = [], 0
    for chunk in chunked(sorted(ids.tolist())):
        parts.append(model_columns(Transaction.objects.filter(pk__in=chunk)))
        done += len(chunk)
        progress("Reading payments", done, len(ids))
    return pd.concat(parts).loc[ids]


def _report(trained: Trained, parts: dict[str, pd.DataFrame], set_aside: int) -> dict[str, Any]:
    costs = Inputs.of(active_policy()).costs
    threshold = Sample(parts["calibration"], costs).curve.cheapest()
    scores, labels = parts["test"]["score"].to_numpy(), parts["test"]["label"].to_numpy()
    tested = Sample(parts["test"], costs)
    outcome = tested.at(threshold)
    return {
        "method": "Gradient boosting, sigmoid calibration",
        "seed": SEED,
        "inputs": [each.name for each in trained.model.inputs],
        "left_out": trained.left_out,
        "labels_set_aside": set_aside,
        "rows": {
            name: {
                "payments": len(part),
                "frauds": int((part["label"] == FRAUD).sum()),
                "from": part["occurred_at"].min().isoformat(),
                "to": part["occurred_at"].max().isoformat(),
            }
            for name, part in parts.items()
        },
        "threshold": threshold,
        "test": ranking_quality(scores, labels == FRAUD)
        | Ranking(scores, labels).at(threshold).summary()
        | {
            "intervals": {"precision": asdict(outcome.precision), "recall": asdict(outcome.recall)},
            "total_cost": money.to_text(outcome.cost.total),
            "cost_with_no_review": money.to_text(tested.cost_of_no_review),
        },
    }


def _score_stored_payments(version: ModelVersion, ids: Rows, progress: Progress) -> None:
    stored = np.fromiter(Transaction.objects.values_list("pk", flat=True), np.int64)
    unfitted, done = np.setdiff1d(stored, ids.fit).tolist(), 0
    for chunk in chunked(unfitted):
        scores = compute_scores(version, Transaction.objects.filter(pk__in=chunk))
        with pipeline_transaction():
            store_scores(version, scores)
        done += len(chunk)
        progress("Scoring stored payments", done, len(unfitted))
