"""The active policy, and replacing it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet

from reviewqueue import money
from reviewqueue.analytics.versions import evidence_for
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import built_once
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import TEAM, record_event
from reviewqueue.jobs.dispatch import wake_waiting_jobs
from reviewqueue.policy.effects import describe_effect
from reviewqueue.policy.inputs import MONEY_INPUTS, STARTING_INPUTS, Inputs
from reviewqueue.policy.models import Policy, StartingCosts
from reviewqueue.policy.proposals import Proposal, propose
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import version_with_id
from reviewqueue.transactions.cards import mask_card_numbers


class PolicyChanged(Conflict):
    pass


def active_policy() -> Policy | None:
    if policy := _latest().first():
        (policy.version,) = version_with_id(policy.version_id).objects()
    return policy


def is_active(policy: Policy | None) -> bool:
    """None is active until there is a first."""
    return _latest().first() == policy


def previous_version(policy: Policy) -> ModelVersion | None:
    """The version that was active before this policy's."""
    earlier = Policy.objects.exclude(version=policy.version).order_by("-number").first()
    return earlier.version if earlier else None


def propose_change(changes: Mapping[str, Any]) -> tuple[Policy, Proposal]:
    """The active policy, and what it would become with these inputs changed."""
    policy = active_policy()
    if policy is None:
        raise Conflict(
            "There are no scores to set a threshold on. "
            "Run `train --activate`, or send payments with your own score."
        )
    inputs = Inputs.of(policy).with_changes(changes)
    return policy, propose(ValidationSet(evidence_for(policy.version)), inputs)


def require_unchanged(present: Policy, seen_number: int) -> None:
    if present.number != seen_number:
        raise PolicyChanged(
            f"{present.applied_by} changed the policy after your preview: "
            f"policy {present.number} is active now. Look again, then retry."
        )


def set_starting_costs(inputs: Inputs, *, actor: str) -> None:
    """Call inside `pipeline_transaction`."""
    entered = {name: getattr(inputs, name) for name in STARTING_INPUTS}
    StartingCosts.objects.update_or_create(pk=1, defaults=entered)
    record_event("team.costs_entered", TEAM, actor=actor, **entered | _money_as_text(inputs))


def apply_policy(
    proposal: Proposal, *, replacing: Policy | None, reason: str, actor: str
) -> Policy:
    """Make the proposal, and with it its version, active. Alerts already raised stay."""
    if shortfall := proposal.choice.shortfall:
        offer = shortfall.offer
        raise Refusal(
            f"{shortfall.reason} The nearest that can be met is the rule {offer.rule} "
            f"with the objective {offer.objective}."
        )
    reason = mask_card_numbers(reason)
    predicted = describe_effect(proposal, proposal.cutoff)
    with pipeline_transaction():
        if active_policy() != replacing:
            raise PolicyChanged("Someone else has just changed the policy. Look again, then retry.")
        policy = Policy.objects.create(
            number=replacing.number + 1 if replacing else 1,
            version=proposal.validation.version,
            threshold=proposal.choice.threshold,
            basis=proposal.choice.basis,
            unmet_aim=proposal.unmet_aim,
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
        "model_version": proposal.validation.version.name,
        "threshold": proposal.choice.threshold,
        "basis": proposal.choice.basis,
        **asdict(proposal.inputs),
        **_money_as_text(proposal.inputs),
    }


def _money_as_text(inputs: Inputs) -> dict[str, str]:
    return {name: money.to_text(getattr(inputs, name)) for name in MONEY_INPUTS}


@built_once
def _latest() -> QuerySet[Policy]:
    return Policy.objects.order_by("-number")[:1]
