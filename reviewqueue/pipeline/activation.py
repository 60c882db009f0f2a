"""Making a model version the active one."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from django.db.models import Q

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.events.models import Event
from reviewqueue.evidence.versions import evidence_for
from reviewqueue.jobs.dispatch import wake_waiting_jobs
from reviewqueue.policy.checks import ENOUGH_SCORES, FailedCheck, failed_checks, require_checks
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Basis, Policy
from reviewqueue.policy.policies import PolicyChanged, active_policy, apply_policy
from reviewqueue.policy.proposals import Proposal, choose, propose, propose_for_new_scores
from reviewqueue.policy.samples import Grounds
from reviewqueue.registry.models import EXTERNAL, ModelVersion
from reviewqueue.registry.versions import (
    challenger,
    external_version,
    fault_of,
    set_challenger,
)
from reviewqueue.transactions.models import Batch, Transaction

REFUSED = "model.refused"


def activate(
    version: ModelVersion, *, actor: str, insist: bool = False, seen_number: int | None = None
) -> Policy:
    """Activate a version, with a threshold chosen for its scores from the present costs.

    `seen_number` is the policy that the admin saw as active, or 0 if they saw none.
    """
    while True:
        present = active_policy()
        if present and seen_number not in (None, present.number):
            raise Conflict(
                f"Nothing was changed. {present.applied_by} changed the policy after you opened "
                f"the page: policy {present.number} is active now. Look again, then retry."
            )
        if present and present.version == version:
            raise Conflict(f"Model {version.name} is active already.")
        proposal, given_up = propose_activation(version, present)
        is_return = Policy.objects.filter(version=version).exists()
        done = f"{'Returned to model' if is_return else 'Activated model'} {version.name}"
        with suppress(PolicyChanged):
            reason = ". ".join([done, *(each.rstrip(".") for each in given_up)])
            return put_in_force(
                proposal, replacing=present, reason=reason, actor=actor, insist=insist
            )


def propose_activation(version: ModelVersion, present: Policy | None) -> tuple[Proposal, list[str]]:
    require_usable(version)
    return propose_for_new_scores(Grounds(evidence_for(version)), Inputs.of(present))


def checks_for(version: ModelVersion) -> list[FailedCheck]:
    """Those that it would fail if it were activated now."""
    with suppress(Conflict):
        return failed_checks(propose_activation(version, active_policy())[0])
    return []


def put_in_force(
    proposal: Proposal, *, replacing: Policy | None, reason: str, actor: str, insist: bool
) -> Policy:
    """Apply a proposal for any version, which then stops being the challenger."""
    failed = require_checks(proposal, replacing, insist=insist)
    if failed:
        reason += ". Insisted on, though it failed its checks"
    with pipeline_transaction():
        policy = apply_checked(proposal, failed, replacing=replacing, reason=reason, actor=actor)
        if challenger() == policy.version:
            set_challenger(None, actor=actor)
    return policy


def apply_checked(
    proposal: Proposal,
    failed: list[FailedCheck],
    *,
    replacing: Policy | None,
    reason: str,
    actor: str,
) -> Policy:
    """Call inside `pipeline_transaction`, with any checks that the actor has overruled."""
    policy = apply_policy(proposal, replacing=replacing, reason=reason, actor=actor)
    if failed:
        _record("model.insisted_on", policy.version, failed, actor=actor, policy=policy.number)
    return policy


def previous_version(policy: Policy) -> ModelVersion | None:
    """The version that was active before this policy's."""
    earlier = Policy.objects.exclude(version=policy.version).order_by("-number").first()
    return earlier.version if earlier else None


def start_shadow(version: ModelVersion, *, actor: str) -> None:
    policy = active_policy()
    if version.is_external or (policy and policy.version == version):
        raise Conflict("Only a trained model that is not active can score in shadow.")
    require_usable(version)
    set_challenger(version, actor=actor)


def require_usable(version: ModelVersion) -> None:
    if fault := fault_of(version):
        raise Conflict(f"Model {version.name} cannot be used: {fault}. Train a new one.")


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
            _record(REFUSED, version, failed, actor=SYSTEM)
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


def _record(
    action: str, version: ModelVersion, failed: list[FailedCheck], *, actor: str, **more: object
) -> None:
    findings = " ".join(each.finding for each in failed)
    record_event(
        action, f"model:{version.pk}", actor=actor, name=version.name, findings=findings, **more
    )
