"""A trained version's report, as plain data."""

from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from reviewqueue import money
from reviewqueue.evidence.versions import evidence_for
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import FlagBy
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.proposals import propose_for_new_scores
from reviewqueue.policy.samples import Grounds, Sample
from reviewqueue.registry.assessments import Assessment
from reviewqueue.registry.models import ModelVersion
from reviewqueue.transactions.team import current_team
from scoring import evaluation
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN
from scoring.metrics import Curve
from scoring.reliance import reliance
from scoring.training import SEED, Trained


def build_report(
    version: ModelVersion, trained: Trained, parts: dict[str, pd.DataFrame], unseen: Assessment
) -> dict[str, Any]:
    """`unseen` scores the calibration rows and then the test rows, and is already stored."""
    cut = len(parts["calibration"])
    calibration, test = parts["calibration"], parts["test"].assign(score=unseen.scores[cut:])
    # Under the rule `score` whatever the policy's is, since the report judges the scores alone.
    inputs = replace(Inputs.of(active_policy()), rule=FlagBy.SCORE)
    proposal, _ = propose_for_new_scores(Grounds(evidence_for(version)), inputs)
    threshold = proposal.choice.threshold

    judged = test[test["fair"]]
    scores, is_fraud = judged["score"].to_numpy(), (judged["label"] == FRAUD).to_numpy()
    outcome = Sample(scores, judged["amount"].to_numpy(), is_fraud).at(proposal.cutoff)
    cost = outcome.cost(inputs.costs)
    are_chances = version.is_calibrated
    # On the calibration rows, so that dropping an input because of it does not tune to the test.
    calibration_fraud = (calibration["label"] == FRAUD).to_numpy() & calibration["fair"].all()
    effects = evaluation.importance(trained.model, unseen.matrix[:cut], calibration_fraud, SEED)
    return {
        "method": trained.method,
        "calibrated": are_chances,
        "seed": SEED,
        "currency": current_team().reporting_currency,
        "inputs": [each.name for each in trained.model.inputs],
        "left_out": trained.left_out,
        "rows": {name: _balance(part) for name, part in parts.items()},
        "threshold": threshold,
        "threshold_basis": proposal.choice.basis.label,
        "test": evaluation.ranking_quality(scores, is_fraud, are_chances=are_chances, seed=SEED)
        | Curve(scores, is_fraud).at(threshold).summary()
        | {
            "intervals": {"precision": asdict(outcome.precision), "recall": asdict(outcome.recall)},
            "total_cost": money.to_text(cost.total),
            "cost_with_no_review": money.to_text(cost.with_no_review),
        },
        "curves": evaluation.curves(scores, is_fraud),
        "calibration": evaluation.reliability(scores, is_fraud) if are_chances else [],
        "importance": [{"input": name, "effect": effect} for name, effect in effects.items()],
        "importance_is_precision_lost": evaluation.can_judge_importance(calibration_fraud),
        "reliance": reliance(trained.model, unseen.matrix[:cut], calibration_fraud),
        "candidates": [
            {
                "name": each.candidate.name,
                "average_precision": each.average_precision,
                "by_fold": each.by_fold,
                "seconds": round(each.seconds, 1),
            }
            for each in trained.standings
        ],
    }


def _balance(part: pd.DataFrame) -> dict[str, Any]:
    return {
        "payments": len(part),
        "frauds": int((part["label"] == FRAUD).sum()),
        "legitimate": int((part["label"] == LEGITIMATE).sum()),
        "unknown": int((part["label"] == UNKNOWN).sum()),
        "from": part["occurred_at"].min().isoformat(),
        "to": part["occurred_at"].max().isoformat(),
    }
