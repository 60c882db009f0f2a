"""Ranking by the sender's own scores, which go live with nobody there to ask."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from django.db.models import Q

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.events.log import SYSTEM
from reviewqueue.events.models import Event
from reviewqueue.evidence.versions import evidence_for
from reviewqueue.jobs.dispatch import wake_waiting_jobs
from reviewqueue.policy.checks import (
    ENOUGH_SCORES,
    failed_checks,
    record_findings,
)
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Basis
from reviewqueue.policy.policies import PolicyChanged, active_policy, apply_policy
from reviewqueue.policy.proposals import choose, propose
from reviewqueue.policy.samples import Grounds
from reviewqueue.registry.models import EXTERNAL, ModelVersion
from reviewqueue.registry.versions import (
    external_version,
)
from reviewqueue.transactions.models import Batch, Transaction

REFUSED = "model.refused"


def adopt_external_scores(*, with_new_history: bool = False) -> None:
    """Rank by the sender's own scores, if no version is active.

    A top 1% is only a stopgap. Until a person sets a policy, it is chosen again when history
    arrives that may hold labels, and while it rests on too few scores, whenever they double.
    """
    present, version = active_policy(), external_version()
    scored = Transaction.objects.reviewable().converted().filter(scores__version=version)
    if present is None:
        is_due = scored.exists() and (with_new_history or not _was_just_refused(version))
    elif (
        present.applied_by == SYSTEM
        and Batch.objects.filter(is_single=False, withdrawn_at__gt=present.applied_at).exists()
    ):
        # It may have been chosen on scores that are gone.
        is_due = scored.exists()
    elif present.applied_by == SYSTEM and present.basis == Basis.TOP_SHARE:
        chosen_from = present.predicted["scored_payments"]
        is_due = chosen_from < ENOUGH_SCORES and scored.count() >= 2 * chosen_from
    else:
        return
    if not (is_due or (present and with_new_history)):
        return
    proposal = propose(Grounds(evidence_for(version)), Inputs.of(present))
    reason = "More arrived to choose from" if present else "Payments came with their own scores"
    if (failed := failed_checks(proposal)) and proposal.choice.basis != Basis.TOP_SHARE:
        # Nobody is here to ask, so the stopgap stands in for a threshold that would need an admin.
        reason += f". The cheapest threshold was not used. {failed[0].finding}"
        proposal = replace(proposal, choice=choose(proposal.inputs, None, proposal.grounds.volume))
        failed = failed_checks(proposal)
    elif proposal.choice.basis == Basis.COST:
        is_due = True
    if failed and present is None:
        with pipeline_transaction():
            record_findings(REFUSED, version, failed, actor=SYSTEM)
            # So that they say what they now wait for.
            wake_waiting_jobs()
    elif is_due:
        # If another request got there first, its policy stands.
        with suppress(PolicyChanged):
            apply_policy(proposal, replacing=present, reason=reason, actor=SYSTEM)


def _was_just_refused(version: ModelVersion) -> bool:
    """One more payment changes nothing, and its sender must not wait for the checks."""
    if (refused_at := last_refusal(version)) is None:
        return False
    changed = Q(progressed_at__gt=refused_at) | Q(withdrawn_at__gt=refused_at)
    return not Batch.objects.filter(changed, is_single=False).exists()


def last_refusal(version: ModelVersion) -> datetime | None:
    refusals = Event.objects.filter(subject=f"model:{version.pk}", action=REFUSED).order_by("-pk")
    return refusals.values_list("created_at", flat=True).first()


def own_scores_were_refused() -> bool:
    version = ModelVersion.objects.filter(name=EXTERNAL).first()
    return bool(version and last_refusal(version) and version.score_set.exists())
