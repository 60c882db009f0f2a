"""Computing and storing scores."""

from collections.abc import Mapping

import orjson
import pandas as pd

from reviewqueue import money
from reviewqueue.database import insert_columns, read_frame
from reviewqueue.registry.models import ModelVersion, Score
from reviewqueue.registry.versions import load_model
from reviewqueue.transactions.models import TransactionQuerySet
from scoring.features import payment_columns


def model_columns(payments: TransactionQuerySet) -> pd.DataFrame:
    """What a model may read of each payment, indexed by id. Training and scoring both use it."""
    frame = read_frame(
        payments.converted().order_by("pk"),
        id="pk",
        occurred_at="occurred_at",
        amount="reporting_amount",
        attributes="attributes_json",
    )
    columns = payment_columns(
        frame["occurred_at"],
        frame["amount"].to_numpy(dtype=float) / money.SCALE,
        [orjson.loads(attributes) for attributes in frame["attributes"].tolist()],
    )
    return columns.set_axis(frame["id"])


def compute_scores(version: ModelVersion, payments: TransactionQuerySet) -> dict[int, float]:
    """New scores, by id, for those of the payments that a trained version has not yet scored."""
    columns = model_columns(payments.exclude(scores__version=version))
    scores = load_model(version).score(columns)
    return dict(zip(columns.index.tolist(), scores.tolist(), strict=True))


def store_scores(version: ModelVersion, scores: Mapping[int, float]) -> int:
    """Store those that are new, and count them. Call inside `pipeline_transaction`."""
    stored = Score.objects.filter(version=version, transaction__in=scores)
    new_ids = sorted(scores.keys() - set(stored.values_list("transaction", flat=True)))
    insert_columns(
        Score,
        {"transaction_id": new_ids, "value": [scores[pk] for pk in new_ids]},
        version_id=version.pk,
    )
    return len(new_ids)
