"""Making a model version the active one."""

from contextlib import suppress

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.events.log import SYSTEM
from reviewqueue.evidence.versions import evidence_for
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Basis, Policy
from reviewqueue.policy.policies import PolicyChanged, active_policy, apply_policy
from reviewqueue.policy.proposals import Proposal, propose, propose_for_new_scores
from reviewqueue.policy.samples import Grounds
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import (
    challenger,
    external_version,
    fault_of,
    set_challenger,
)
from reviewqueue.transactions.models import Batch, Transaction

# With fewer scores there is no top 1%.
ENOUGH_SCORES = 100


def activate(version: ModelVersion, *, actor: str) -> Policy:
    """Activate a version, with a threshold chosen for its scores from the present costs."""
    require_usable(version)
    while True:
        present = active_policy()
        grounds = Grounds(evidence_for(version))
        proposal, given_up = propose_for_new_scores(grounds, Inputs.of(present))
        is_return = Policy.objects.filter(version=version).exists()
        done = f"{'Returned to model' if is_return else 'Activated model'} {version.name}"
        with suppress(PolicyChanged):
            reason = ". ".join([done, *(each.rstrip(".") for each in given_up)])
            return put_in_force(proposal, replacing=present, reason=reason, actor=actor)


def put_in_force(
    proposal: Proposal, *, replacing: Policy | None, reason: str, actor: str
) -> Policy:
    """Apply a proposal for any version, which then stops being the challenger."""
    with pipeline_transaction():
        policy = apply_policy(proposal, replacing=replacing, reason=reason, actor=actor)
        if challenger() == policy.version:
            set_challenger(None, actor=actor)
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
        is_due = scored.exists()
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
    if is_due or proposal.choice.basis == Basis.COST:
        reason = "More arrived to choose from" if present else "Payments came with their own scores"
        # If another request got there first, its policy stands.
        with suppress(PolicyChanged):
            apply_policy(proposal, replacing=present, reason=reason, actor=SYSTEM)
