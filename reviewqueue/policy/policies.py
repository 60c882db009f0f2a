"""The active policy, and replacing it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from reviewqueue import money
from reviewqueue.database import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event
from reviewqueue.jobs.dispatch import wake_waiting_jobs
from reviewqueue.policy.effects import describe_effect
from reviewqueue.policy.inputs import MONEY_INPUTS, Inputs
from reviewqueue.policy.models import Policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.transactions.cards import mask_card_numbers


class PolicyChanged(Conflict):
    pass


def active_policy() -> Policy | None:
    return Policy.objects.select_related("version").order_by("-number").first()


def propose_change(changes: Mapping[str, Any]) -> tuple[Policy, Proposal]:
    """The active policy, and what it would become with these inputs changed."""
    policy = active_policy()
    if policy is None:
        raise Conflict(
            "There are no scores to set a threshold on. "
            "Run `train --activate`, or send payments with your own score."
        )
    return policy, Proposal(policy.version, Inputs.of(policy).with_changes(changes))


def apply_policy(
    proposal: Proposal, *, replacing: Policy | None, reason: str, actor: str
) -> Policy:
    """Make the proposal, and with it its version, active. Alerts already raised stay."""
    reason = mask_card_numbers(reason)
    predicted = describe_effect(proposal, proposal.threshold)
    with pipeline_transaction():
        if active_policy() != replacing:
            raise PolicyChanged("Someone else has just changed the policy. Look again, then retry.")
        policy = Policy.objects.create(
            number=replacing.number + 1 if replacing else 1,
            version=proposal.version,
            threshold=proposal.threshold,
            basis=proposal.basis,
            predicted=predicted,
            reason=reason,
            applied_by=actor,
            **asdict(proposal.inputs),
        )
        record_event(
            "policy.applied",
            f"policy:{policy.number}",
            actor=actor,
            reason=reason,
            **describe_proposal(proposal),
        )
        wake_waiting_jobs()
    return policy


def describe_proposal(proposal: Proposal) -> dict[str, Any]:
    return {
        "model_version": proposal.version.name,
        "threshold": proposal.threshold,
        "basis": proposal.basis,
        **asdict(proposal.inputs),
        **{name: money.to_text(getattr(proposal.inputs, name)) for name in MONEY_INPUTS},
    }
