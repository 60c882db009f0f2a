"""A new version beside the one before it, as plain data for its report."""

from typing import Any

import numpy as np

from reviewqueue.analytics.learning import TrainingSet
from reviewqueue.analytics.versions import Evidence, comparable
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.proposals import propose_to_follow
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.registry.assessments import Assessment
from reviewqueue.registry.models import ModelVersion
from scoring.models.comparison import paired_difference
from scoring.models.training import SEED

MIN_FRAUDS_TO_COMPARE = 10


def against_predecessor(ours: Evidence, payments: TrainingSet, final: Assessment) -> dict[str, Any]:
    """The predecessor is the active version, or with none the last one that was trained."""
    policy = active_policy()
    trained = ModelVersion.objects.published().filter(storedmodel__isnull=False)
    if not (before := policy.version if policy else trained.order_by("pk").last()):
        return {"comparison": None, "alerts": None}
    theirs = ours.scored_by(before)
    return {
        "comparison": _ranking(ours, theirs, payments),
        "alerts": policy and _alerts(ours, theirs, policy, final),
    }


def _ranking(ours: Evidence, theirs: Evidence, payments: TrainingSet) -> dict[str, Any]:
    columns, shared = ours.payments, comparable(ours, theirs)
    if np.count_nonzero(shared & columns.is_fraud) < MIN_FRAUDS_TO_COMPARE:
        # Their fit then ended only just after ours, and a worse version must not pass unjudged.
        shared = ours.unseen & theirs.unseen
    rows = np.isin(payments.ids, columns.ids[shared]) & (payments.labels.known > 0)
    is_fraud, places = payments.labels.is_fraud[rows], columns.find(payments.ids[rows])[0]
    found = {"version": theirs.version.name, "frauds": int(is_fraud.sum())}
    if min(is_fraud.sum(), (~is_fraud).sum()) < MIN_FRAUDS_TO_COMPARE:
        return found | {"lead": None}
    scores = columns.scores[places], theirs.payments.scores[places]
    start, end = payments.span_of(rows)
    lead = paired_difference(*scores, is_fraud, payments.labels.known[rows], SEED)
    return found | {"lead": lead._asdict(), "from": start.isoformat(), "to": end.isoformat()}


def _alerts(ours: Evidence, theirs: Evidence, policy: Policy, final: Assessment) -> dict[str, int]:
    """What each flags among the latest payments that both scored.

    `ours` and `theirs` leave out known frauds. `gained` is the known frauds that only ours flags,
    beyond what as many alerts would have found at random.
    """
    validation, columns = ValidationSet(ours), ours.payments
    cutoff, rows = propose_to_follow(validation, policy)[0].cutoff, validation.latest
    rows = rows[theirs.usable.take(rows)]
    amounts, is_fraud = columns.amounts[rows], columns.is_fraud[rows]
    own_scores = np.array([final.scores_by_id[pk] for pk in columns.ids[rows].tolist()])
    before = cutoff_of(policy).flags(theirs.payments.scores[rows], amounts)
    # The backtest has not met the newest labels, and the final fit has met these very payments.
    backtested, fitted = (
        cutoff.flags(each, amounts) for each in (columns.scores[rows], own_scores)
    )
    flagged = max(backtested, fitted, key=lambda each: int((each & ~is_fraud).sum()))

    # A fit can learn a wrong file of labels by heart, so it gets credit only for verdicts.
    caught = is_fraud & (backtested | (fitted & columns.has_verdict[rows]))
    at_random = (is_fraud & ~before).sum() * (flagged & ~before).sum() / max((~before).sum(), 1)
    return {
        "payments": int((~is_fraud).sum()),
        "ours": int((flagged & ~is_fraud).sum()),
        "theirs": int((before & ~is_fraud).sum()),
        "gained": max(round((caught & ~before).sum() - at_random), 0),
    }
