"""Training a model version on what is stored."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from reviewqueue.database.chunks import chunked
from reviewqueue.database.locks import give_way, pipeline_transaction, screening_transaction
from reviewqueue.database.selects import among
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.evidence.ledger import current_facts
from reviewqueue.pipeline.model_report import build_report
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.policies import active_policy
from reviewqueue.progress import Progress, silent
from reviewqueue.registry.assessments import Assessment, assess
from reviewqueue.registry.columns import bulk_columns
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.readiness import Readiness, readiness
from reviewqueue.registry.scores import store_scores
from reviewqueue.registry.tallies import make_reference
from reviewqueue.registry.versions import TrainingRows, fault_of, publish_version, store_draft
from reviewqueue.transactions.history.features import forget_history
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.team import current_team
from scoring.arrays import FRAUD, UNKNOWN
from scoring.candidates import EVERY_CANDIDATE, SHORTLIST, Candidate
from scoring.model import Artifact, Model, dump, load
from scoring.splits import Split, split_by_time, thin
from scoring.training import (
    MOST_LEGITIMATE_TO_FIT,
    SEED,
    Examples,
    Trained,
    fit_best,
    fit_without_labels,
)

MIN_PAYMENTS = 100
BACKFILL_ROWS = 100_000


def train_version(
    *,
    actor: str,
    candidates: Sequence[Candidate] = SHORTLIST,
    progress: Progress = silent,
    on_publish: Callable[[ModelVersion], None] | None = None,
) -> ModelVersion:
    """Train and store a version, which becomes the challenger. Nothing goes live.

    `on_publish` is called in the transaction that makes the version visible, and may raise.
    """
    compare = candidates == EVERY_CANDIDATE
    progress("Reading labels", 0, None)
    labelled = current_facts().labelled_frame()
    ready = readiness(labelled)
    if ready.obstacle:
        _refuse_unless_a_stopgap_helps(labelled, ready, compare=compare)
    rows = labelled if ready.obstacle else labelled[labelled["fair"]]
    parts = dict(
        zip(Split._fields, (rows.iloc[part] for part in split_by_time(len(rows))), strict=True)
    )

    trained, unseen = _fit(parts, () if ready.obstacle else candidates, progress)
    artifact = _dumped_and_checked(trained.model, unseen)
    ids = TrainingRows(**{name: part["id"].to_numpy() for name, part in parts.items()})
    history_before = parts["calibration"]["occurred_at"].min() - labelled["occurred_at"].min()
    draft = store_draft(trained, artifact, ids, make_reference(unseen, history_before), actor=actor)
    _store(draft, unseen)
    _score_the_rest(draft, trained.model, ids, progress)

    progress("Writing the report", 0, None)
    notes = {
        "too_few_labels": ready.obstacle,
        "labels_set_aside": int(((labelled["label"] != UNKNOWN) & ~labelled["fair"]).sum()),
        "compared_all": compare,
        "forced_inputs": [
            each.name
            for each in trained.model.inputs
            if current_team().input_overrides.get(each.name)
        ],
    }
    report = build_report(draft, trained, parts, unseen) | notes
    with pipeline_transaction():
        publish_version(draft, report)
        if on_publish:
            on_publish(draft)
    forget_history()
    return draft


def _refuse_unless_a_stopgap_helps(
    labelled: pd.DataFrame, ready: Readiness, *, compare: bool
) -> None:
    if len(labelled) < MIN_PAYMENTS:
        rateless = Transaction.objects.filter(reporting_amount=None).count()
        raise Refusal(
            f"Cannot train: {len(labelled)} payments can be used, and {MIN_PAYMENTS} are needed. "
            + (
                f"Another {rateless:,} wait for a rate, which an admin sets under Settings."
                if rateless
                else "Upload history, or use `import_transactions FILE --history`."
            )
        )
    if ready.needs_completeness:
        raise Refusal(
            "Cannot train: the labels are of one class, fraud, with no legitimate ones. To learn "
            "from chargebacks alone, say under Settings after how many days outcomes are complete."
        )
    policy = active_policy()
    has_better = policy and policy.version.is_calibrated and not fault_of(policy.version)
    if compare or has_better or ready.usable_frauds == len(labelled):
        raise Refusal(f"Cannot {'compare' if compare else 'train'}: {ready.obstacle}.")


def _fit(
    parts: dict[str, pd.DataFrame], candidates: Sequence[Candidate], progress: Progress
) -> tuple[Trained, Assessment]:
    """The best candidate, or with none an isolation forest, and its scores for the later rows."""
    is_fraud = (parts["fit"]["label"] == FRAUD).to_numpy()
    kept = thin(is_fraud, MOST_LEGITIMATE_TO_FIT, SEED)
    fitting = parts["fit"].iloc[kept]
    ids = pd.concat([fitting["id"], parts["calibration"]["id"], parts["test"]["id"]]).to_numpy()
    columns = bulk_columns(ids, None, progress)
    examples = Examples(
        columns.iloc[: len(kept)],
        is_fraud[kept],
        Inputs.of(active_policy()).costs.loss(fitting["amount"].to_numpy()),
        span=fitting["occurred_at"].max() - fitting["occurred_at"].min(),
        legitimate_weight=(~is_fraud).sum() / max((~is_fraud[kept]).sum(), 1),
    )
    unseen, overrides = columns.iloc[len(kept) :], current_team().input_overrides
    if candidates:
        trained = fit_best(examples, candidates=candidates, overrides=overrides, progress=progress)
        progress("Calibrating", 0, None)
        truth = (parts["calibration"]["label"] == FRAUD).to_numpy()
        trained = trained.calibrated(unseen.iloc[: len(truth)], truth)
    else:
        progress("Fitting: Isolation forest", 0, None)
        trained = fit_without_labels(examples, overrides=overrides)
    return trained, assess(trained.model, unseen)


def _dumped_and_checked(model: Model, unseen: Assessment) -> Artifact:
    artifact = dump(model)
    sample = slice(None, None, len(unseen.scores) // 20_000 + 1)
    again = load(artifact).score(unseen.columns.iloc[sample])
    # A matrix product may round a row's last bit differently among other rows.
    if not np.allclose(again, unseen.scores[sample], rtol=1e-12, atol=0):
        raise Refusal("The saved model gave different scores when reloaded, so it was discarded.")
    return artifact


def _score_the_rest(
    version: ModelVersion, model: Model, ids: TrainingRows, progress: Progress
) -> None:
    # A live payment that still waits is scored when it is screened, with all known by then.
    settled = Transaction.objects.converted().filter(erased_at=None)
    settled = settled.exclude(batch__is_history=False, screening=None)
    stored = np.fromiter(settled.order_by("occurred_at").values_list("pk", flat=True), np.int64)
    rest = stored[~np.isin(stored, np.concatenate(ids))]
    for start in range(0, len(rest), BACKFILL_ROWS):
        progress("Scoring stored payments", start, len(rest))
        columns = bulk_columns(rest[start : start + BACKFILL_ROWS], model.entities, silent)
        _store(version, assess(model, columns))


def _store(version: ModelVersion, assessment: Assessment) -> None:
    for scores in map(dict, chunked(assessment.scores_by_id.items())):
        with screening_transaction():
            if Transaction.objects.filter(among("pk", scores)).count() < len(scores):
                raise Conflict("A batch was withdrawn during training. Train again.")
            if not ModelVersion.objects.filter(pk=version.pk).exists():
                raise Conflict("This training took over a day, and was given up. Train again.")
            store_scores(version, scores)
        give_way()
