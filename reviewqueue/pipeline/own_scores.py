"""Ranking by the sender's own scores, which go live with nobody there to ask."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from django.db.models import QuerySet

from reviewqueue.analytics.versions import evidence_for
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.events.log import SYSTEM
from reviewqueue.events.models import Event
from reviewqueue.jobs.dispatch import unfinished_jobs, wake_waiting_jobs
from reviewqueue.policy.checks import (
    ENOUGH_SCORES,
    holds_too_many,
    no_better_than_chance,
    record_findings,
)
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Basis, Policy
from reviewqueue.policy.policies import PolicyChanged, active_policy, apply_policy
from reviewqueue.policy.proposals import choose, propose
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.registry.models import EXTERNAL, ModelVersion
from reviewqueue.registry.versions import external_version
from reviewqueue.transactions.models import Batch, Transaction

REFUSED = "model.refused"


def adopt_external_scores(*, with_new_history: bool = False) -> None:
    """Rank by the sender's own scores, if no version is active.

    A top 1% is only a stopgap. Until a person sets a policy, it is chosen again when history
    arrives that may hold labels, and while it rests on too few scores, whenever they double.
    """
    present, version = active_policy(), external_version()
    if present and present.applied_by != SYSTEM:
        return
    scored = Transaction.objects.reviewable().converted().filter(scores__version=version)
    # After a withdrawal, it may have been chosen on scores that are gone.
    if present is None or _withdrawn_since(present.applied_at).exists():
        is_due = scored.exists()
    elif present.basis == Basis.TOP_SHARE:
        chosen_from = present.predicted["scored_payments"]
        enough = 2 * chosen_from
        is_due = chosen_from < ENOUGH_SCORES and scored[:enough].count() == enough
    else:
        return
    if with_new_history and (is_due or present):
        _choose_policy(version, present, is_due=is_due)
    # A live sender must not wait for checks that have failed. A worker runs those again.
    elif is_due and not _refusal_stands(version, present):
        _choose_policy(version, present, is_due=True)


def reconsider_own_scores() -> None:
    """Take refused scores up once they pass, whatever changed. Safe to call at any time."""
    version, present = ModelVersion.objects.filter(name=EXTERNAL).first(), active_policy()
    is_ours = present is None or present.applied_by == SYSTEM
    if not (version and is_ours and (refused_at := _refusal_since(version, present))):
        return
    withdrawn = [batch.subject for batch in _withdrawn_since(refused_at)]
    # Not on scores that are being removed, and there may be none left.
    if not unfinished_jobs().filter(subject__in=withdrawn).exists():
        with suppress(Conflict):
            _choose_policy(version, present, is_due=True)


def _choose_policy(version: ModelVersion, present: Policy | None, *, is_due: bool) -> None:
    proposal = propose(ValidationSet(evidence_for(version)), Inputs.of(present))
    reason = "More arrived to choose from" if present else "Payments came with their own scores"
    if useless := no_better_than_chance(proposal):
        with pipeline_transaction():
            if not _refusal_stands(version, present):
                record_findings(REFUSED, version, [useless], actor=SYSTEM)
                # So that they say what they now wait for.
                wake_waiting_jobs()
        return
    if too_many := holds_too_many(proposal):
        # Nobody is here to ask, so the stopgap stands in for a threshold that would need an admin.
        reason += f". The cheapest threshold was not used. {too_many.finding}"
        proposal = replace(
            proposal, choice=choose(proposal.inputs, None, proposal.validation.volume)
        )
    if is_due or proposal.choice.basis == Basis.COST:
        # If another request got there first, its policy stands.
        with suppress(PolicyChanged):
            apply_policy(proposal, replacing=present, reason=reason, actor=SYSTEM)


def _refusal_since(version: ModelVersion, present: Policy | None) -> datetime | None:
    refused_at = last_refusal(version)
    return None if present and refused_at and refused_at < present.applied_at else refused_at


def _refusal_stands(version: ModelVersion, present: Policy | None) -> bool:
    refused_at = _refusal_since(version, present)
    return refused_at is not None and not _withdrawn_since(refused_at).exists()


def _withdrawn_since(moment: datetime) -> QuerySet[Batch]:
    return Batch.objects.filter(is_single=False, withdrawn_at__gt=moment)


def last_refusal(version: ModelVersion) -> datetime | None:
    refusals = Event.objects.filter(subject=f"model:{version.pk}", action=REFUSED).order_by("-pk")
    return refusals.values_list("created_at", flat=True).first()


def own_scores_were_refused() -> bool:
    version = ModelVersion.objects.filter(name=EXTERNAL).first()
    return bool(version and last_refusal(version) and version.score_set.exists())
