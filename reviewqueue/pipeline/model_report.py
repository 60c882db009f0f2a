"""A trained version's report, as plain data. Its figures are from out-of-time predictions."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from reviewqueue import money
from reviewqueue.analytics.learning import TrainingSet
from reviewqueue.analytics.versions import Evidence, evidence_for
from reviewqueue.pipeline.predecessor import against_predecessor
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import FlagBy, Objective
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.proposals import propose_nearest
from reviewqueue.policy.samples import Sample
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.registry.assessments import Assessment
from reviewqueue.registry.models import ModelVersion
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import Floats, Mask, count_of
from scoring.decisions.costs import Costs
from scoring.decisions.cutoffs import Cutoff
from scoring.evaluation.metrics import Curve
from scoring.models import diagnostics
from scoring.models.reliance import reliance
from scoring.models.splits import CALIBRATION, TEST
from scoring.models.training import SEED, TrainingResult


def build_report(
    version: ModelVersion,
    trained: TrainingResult,
    payments: TrainingSet,
    backtests: dict[int, Assessment],
    final: Assessment,
) -> dict[str, Any]:
    """The backtests' scores are already stored. `final` is the version's own, for the same rows."""
    evidence = evidence_for(version, in_full=True)
    # Under the rule `score` whatever the policy's is, since the report judges the scores alone.
    inputs = replace(Inputs.of(active_policy()), rule=FlagBy.SCORE, rule_is_chosen=True)
    if inputs.objective == Objective.MANUAL:
        inputs = inputs.aiming_at(Objective.COST)
    proposal, _ = propose_nearest(ValidationSet(evidence, also_held_out=evidence.test), inputs)

    # The latest fit that has frauds to be judged on, since it has learned the newest kinds.
    for earlier in (backtests[TEST], backtests[CALIBRATION]):
        is_fraud = payments.labels.is_fraud[payments.positions_of(earlier.ids)]
        is_fraud &= version.is_calibrated
        if diagnostics.can_judge_importance(is_fraud):
            break
    effects = diagnostics.importance(earlier.model, earlier.matrix, is_fraud, SEED)
    parts = {
        "fit": payments.is_fitted,
        "calibration": payments.folds == CALIBRATION,
        "test": payments.folds == TEST,
    }
    return {
        "method": trained.method,
        "calibrated": version.is_calibrated,
        "seed": SEED,
        "currency": current_organisation().reporting_currency,
        "inputs": [each.name for each in trained.model.inputs],
        "left_out": trained.left_out,
        "rows": {name: _balance(payments, rows) for name, rows in parts.items()},
        "learned_from": _sources(payments) if version.is_calibrated else None,
        "threshold": proposal.choice.threshold,
        "threshold_basis": proposal.choice.basis.label,
        **_on_test(evidence, trained, backtests[TEST], proposal.cutoff, inputs.costs),
        "score_sum": _score_sum(payments, final) if version.is_calibrated else None,
        **against_predecessor(evidence, payments, final),
        "importance": [{"input": name, "effect": effect} for name, effect in effects.items()],
        "importance_is_precision_lost": diagnostics.can_judge_importance(is_fraud),
        "reliance": reliance(earlier.model, earlier.matrix, is_fraud),
        "candidates": [
            {
                "name": each.candidate.name,
                "average_precision": each.average_precision,
                "by_fold": each.by_fold,
                "seconds": round(each.seconds, 1),
            }
            for each in trained.leaderboard
        ],
    }


def _on_test(
    evidence: Evidence, trained: TrainingResult, test: Assessment, cutoff: Cutoff, costs: Costs
) -> dict[str, Any]:
    sample = Sample.of(evidence, evidence.test)
    sample = sample.where(sample.shows_missed)
    scores, frauds, rates = sample.scores, sample.weights, sample.rates(cutoff)
    cost, predicted = sample.cost(cutoff, costs), None
    if trained.sigmoid_before_test:
        ids = evidence.payments.ids[sample.rows]
        matrix = test.matrix[test.places_of(ids.tolist())]
        before_test = replace(test.model, sigmoid=trained.sigmoid_before_test)
        predicted = before_test.score_matrix(matrix)
    return {
        "test": diagnostics.ranking_quality(scores, frauds, seed=SEED)
        | diagnostics.calibration_quality(predicted, frauds)
        | Curve(scores, frauds).at(cutoff.threshold).summary()
        | {
            "intervals": {"precision": asdict(rates.precision), "recall": asdict(rates.recall)},
            "total_cost": money.to_text(cost.total),
            "cost_with_no_review": money.to_text(cost.with_no_review),
            "known_frauds": sample.frauds,
            "left_out": int(evidence.test.sum()) - sample.payments,
            "reported_share": sample.reported_share,
            "reviewed": _reviewed(evidence, cutoff),
        },
        "curves": diagnostics.curves(scores, frauds),
        "calibration": [] if predicted is None else diagnostics.reliability(predicted, frauds),
    }


def _reviewed(evidence: Evidence, cutoff: Cutoff) -> dict[str, int]:
    """Plain counts, which need no chargebacks."""
    reviewed = evidence.payments.take(evidence.test & evidence.payments.has_verdict)
    is_fraud, flagged = reviewed.is_fraud, cutoff.flags(reviewed.scores, reviewed.amounts)
    counted = {"frauds": is_fraud, "flagged": flagged, "flagged_frauds": flagged & is_fraud}
    return {"payments": len(flagged)} | {name: int(each.sum()) for name, each in counted.items()}


def _score_sum(payments: TrainingSet, final: Assessment) -> dict[str, float]:
    """The known frauds that the version's own scores imply on recent payments, and those found."""
    labels, rows = payments.labels, payments.positions_of(final.ids)
    return {
        "expected": float(labels.reported[rows] @ final.scores),
        "found": round((labels.is_fraud * labels.belief)[rows].sum()),
    }


def _sources(payments: TrainingSet) -> dict[str, int]:
    labels = payments.labels
    others = payments.has_label & ~labels.is_reviewed
    counted: dict[str, Mask | Floats] = {
        "verdicts": labels.is_reviewed,
        "likely_mistakes": np.where(labels.is_fraud, 1 - labels.belief, 0.0),
        "other_frauds": others & labels.is_fraud,
        "other_legitimate": others & ~labels.is_fraud,
        "silent": ~payments.has_label & (labels.known > 0),
    }
    return {name: count_of(labels.counts, rows) for name, rows in counted.items()}


def _balance(payments: TrainingSet, rows: Mask) -> dict[str, Any]:
    start, end = payments.span_of(rows)
    is_fraud, is_known = payments.labels.is_fraud, payments.has_label
    counted = {
        "payments": rows,
        "frauds": is_fraud,
        "legitimate": is_known & ~is_fraud,
        "unknown": ~is_known,
    }
    return {
        **{name: count_of(payments.labels.counts, rows & each) for name, each in counted.items()},
        "from": start.isoformat(),
        "to": end.isoformat(),
    }
