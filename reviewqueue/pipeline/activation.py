"""Making a model version the active one."""

from contextlib import suppress

from reviewqueue.analytics.versions import evidence_for
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.policy.checks import FailedCheck, failed_checks, record_findings, require_checks
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import PolicyChanged, active_policy, apply_policy
from reviewqueue.policy.proposals import Proposal, propose_to_follow
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import challenger, fault_of, set_challenger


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
    return propose_to_follow(ValidationSet(evidence_for(version)), present)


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
        record_findings(
            "model.insisted_on", policy.version, failed, actor=actor, policy=policy.number
        )
    return policy


def start_shadow(version: ModelVersion, *, actor: str) -> None:
    policy = active_policy()
    if version.is_external or (policy and policy.version == version):
        raise Conflict("Only a trained model that is not active can score in shadow.")
    require_usable(version)
    set_challenger(version, actor=actor)


def require_usable(version: ModelVersion) -> None:
    if fault := fault_of(version):
        raise Conflict(f"Model {version.name} cannot be used: {fault}. Train a new one.")
