"""An admin's changes of policy, with what they do to the queue and the active version."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from reviewqueue.alerts.clearing import clear_alerts, passing_payments
from reviewqueue.analytics.versions import evidence_for
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.pipeline.activation import apply_checked, put_in_force, require_usable
from reviewqueue.policy.checks import failed_checks, require_checks
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Basis, Policy
from reviewqueue.policy.policies import (
    PolicyChanged,
    active_policy,
    apply_policy,
    propose_change,
    require_unchanged,
    set_starting_costs,
)
from reviewqueue.policy.proposals import Proposal, ThresholdChoice
from reviewqueue.policy.validation import ValidationSet


def change_policy(
    proposal: Proposal,
    *,
    replacing: Policy | None,
    reason: str,
    clear_open_alerts: bool,
    actor: str,
    insist: bool = False,
) -> tuple[Policy, int]:
    """The new policy, and how many open alerts it cleared."""
    passing = passing_payments(proposal) if clear_open_alerts else None
    # An admin who gives a live model their own costs or aim means what follows.
    needs_checks = insist or not (replacing and proposal.inputs.are_own)
    failed = require_checks(proposal, replacing, insist=insist) if needs_checks else []
    with pipeline_transaction():
        policy = apply_checked(proposal, failed, replacing=replacing, reason=reason, actor=actor)
    return policy, 0 if passing is None else clear_alerts(passing, policy, actor=actor)


def revert_to(earlier: Policy, *, seen_number: int, actor: str, insist: bool = False) -> Policy:
    """Bring back a policy's version, inputs and very threshold, as a new policy."""
    present = active_policy()
    assert present
    require_unchanged(present, seen_number)
    if earlier == present:
        raise Conflict(f"Policy {present.number} is active already.")
    proposal, reason = propose_reverting(earlier), f"Reverted to policy {earlier.number}"
    return put_in_force(proposal, replacing=present, reason=reason, actor=actor, insist=insist)


def propose_reverting(earlier: Policy) -> Proposal:
    require_usable(earlier.version)
    choice = ThresholdChoice(earlier.threshold, Basis(earlier.basis))
    return Proposal(ValidationSet(evidence_for(earlier.version)), Inputs.of(earlier), choice)


def enter_costs(costs: Mapping[str, Any], *, actor: str) -> None:
    """Keep the team's costs for its first policy, or if there is one, choose it again by them."""
    while True:
        with pipeline_transaction():
            if active_policy() is None:
                set_starting_costs(Inputs().with_changes(costs), actor=actor)
                return
        present, proposal = propose_change(costs)
        if failed := failed_checks(proposal, present):
            raise Refusal(
                f"These costs were not saved, because of the threshold that they give. "
                f"{failed[0].finding} {failed[0].remedy} To insist, use the Threshold page."
            )
        with suppress(PolicyChanged):
            apply_policy(proposal, replacing=present, reason="Costs entered at set-up", actor=actor)
            return
