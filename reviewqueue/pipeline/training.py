"""Training a model version on what is stored."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.learning import TrainingSet, training_set
from reviewqueue.database.locks import pipeline_transaction, scoring_transaction
from reviewqueue.database.selects import among
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.features.history import forget_history
from reviewqueue.pipeline.model_report import build_report
from reviewqueue.pipeline.pruning import prune_versions
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.policies import active_policy
from reviewqueue.progress import Progress, silent
from reviewqueue.registry.assessments import Assessment, assess
from reviewqueue.registry.columns import bulk_columns
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.scores import store_scores
from reviewqueue.registry.tallies import make_reference
from reviewqueue.registry.versions import TrainingRows, fault_of, publish_version, store_draft
from reviewqueue.transactions.commits import in_commits
from reviewqueue.transactions.linking import finish_linking
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Ints
from scoring.models.candidates import EVERY_CANDIDATE, SHORTLIST, Candidate
from scoring.models.model import Artifact, Model, dump, load
from scoring.models.splits import CALIBRATION, TEST
from scoring.models.training import SEED, Examples, TrainingResult, fit_best, fit_without_labels

MIN_PAYMENTS = 100
# These bound the backtest, whose scores are stored: rows, and rows times columns.
MOST_BACKTESTED, MOST_VALUES_BACKTESTED = 120_000, 12_000_000
PROBED_PAYMENTS = 500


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
    entity_types = current_organisation().entity_types
    finish_linking()
    payments = training_set(Knowledge())
    _require_enough(payments, compare=compare)

    examples, backtested, columns = _read(payments, progress)
    overrides = current_organisation().input_overrides
    if payments.obstacle:
        progress("Fitting: Isolation forest", 0, None)
        trained = fit_without_labels(examples, overrides=overrides)
    else:
        trained = fit_best(examples, candidates=candidates, overrides=overrides, progress=progress)
    del examples

    progress("Scoring recent payments", 0, None)
    folds = payments.folds[backtested]
    backtests = {
        fold: assess(trained.backtests[fold], columns[folds == fold])
        for fold in (CALIBRATION, TEST)
    }
    final = assess(trained.model, columns)
    draft = _store_draft(trained, payments, backtested, backtests, final, actor=actor)

    progress("Writing the report", 0, None)
    report = build_report(draft, trained, payments, backtests, final) | {
        "too_few_labels": payments.obstacle,
        "compared_all": compare,
        "forced_inputs": [each.name for each in trained.model.inputs if overrides.get(each.name)],
    }
    prune_versions()
    with pipeline_transaction():
        if current_organisation().entity_types != entity_types:
            raise Conflict("The entity types were changed during training. Train again.")
        publish_version(draft, report)
        if on_publish:
            on_publish(draft)
    forget_history()
    return draft


def _require_enough(payments: TrainingSet, *, compare: bool) -> None:
    if len(payments) < MIN_PAYMENTS:
        rateless = Transaction.objects.filter(reporting_amount=None).count()
        raise Refusal(
            f"Cannot train: {len(payments)} payments can be used, and {MIN_PAYMENTS} are needed. "
            + (
                f"Another {rateless:,} wait for a rate, which an admin sets under Settings."
                if rateless
                else "Upload history, or use `import_transactions FILE --history`."
            )
        )
    if payments.obstacle:
        policy = active_policy()
        has_better = policy and policy.version.is_calibrated and not fault_of(policy.version)
        if compare or has_better or payments.labels.is_fraud.all():
            raise Refusal(f"Cannot {'compare' if compare else 'train'}: {payments.obstacle}.")


def _read(payments: TrainingSet, progress: Progress) -> tuple[Examples, Ints, pd.DataFrame]:
    """What to fit on, and the positions and columns of the payments to backtest."""
    width = bulk_columns(payments.ids[-PROBED_PAYMENTS:], None, silent).shape[1]
    rows, weights = payments.fitted.sample(width)
    # Drawn evenly, frauds and all, since the dashboards count these as they are.
    recent = np.flatnonzero((payments.folds >= CALIBRATION) & payments.is_even)
    recent = np.random.default_rng(SEED).permutation(recent)
    backtested = np.sort(recent[: min(MOST_BACKTESTED, MOST_VALUES_BACKTESTED // width)])

    wanted = np.union1d(rows, backtested)
    columns = bulk_columns(payments.ids[wanted], None, progress)
    fitting, recent_columns = (
        columns.iloc[wanted.searchsorted(each)] for each in (rows, backtested)
    )
    losses = Inputs.of(active_policy()).costs.loss(payments.amounts[rows])
    examples = Examples(payments.fitted, rows, weights, payments.folds[rows], fitting, losses)
    return examples, backtested, recent_columns


def _store_draft(
    trained: TrainingResult,
    payments: TrainingSet,
    backtested: Ints,
    backtests: dict[int, Assessment],
    final: Assessment,
    *,
    actor: str,
) -> ModelVersion:
    artifact = _dumped_and_checked(trained.model, final)
    ids = TrainingRows(payments.ids[payments.is_fitted], *(each.ids for each in backtests.values()))
    history_before = pd.Timedelta(microseconds=payments.times[backtested[0]] - payments.times[0])
    scores = np.concatenate([each.scores for each in backtests.values()])
    reference = make_reference(
        Assessment(final.model, final.columns, final.matrix, scores), history_before
    )
    draft = store_draft(trained, artifact, ids, reference, actor=actor)
    for each in backtests.values():
        _store_scores(draft, each)
    return draft


def _dumped_and_checked(model: Model, scored: Assessment) -> Artifact:
    artifact = dump(model)
    sample = np.arange(0, len(scored.scores), len(scored.scores) // 5_000 + 1)
    again = load(artifact).score(scored.columns.take(sample))
    # A matrix product may round a row's last bit differently among other rows.
    if not np.allclose(again, scored.scores[sample], rtol=1e-12, atol=0):
        raise Refusal("The saved model gave different scores when reloaded, so it was discarded.")
    return artifact


def _store_scores(version: ModelVersion, assessment: Assessment) -> None:
    for scores in map(dict, in_commits(assessment.scores_by_id.items())):
        with scoring_transaction():
            if Transaction.objects.filter(among("pk", scores)).count() < len(scores):
                raise Conflict("A batch was withdrawn during training. Train again.")
            if not ModelVersion.objects.filter(pk=version.pk).exists():
                raise Conflict("This training took over a day, and was given up. Train again.")
            store_scores(version, scores)
