"""Making a model version the active one."""

from contextlib import suppress

from reviewqueue.events.log import SYSTEM
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Basis, Policy
from reviewqueue.policy.policies import PolicyChanged, active_policy, apply_policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import external_version
from reviewqueue.transactions.models import Transaction

# With fewer scores there is no top 1%.
ENOUGH_SCORES = 100


def activate(version: ModelVersion, *, actor: str) -> Policy:
    """Activate a version, with a threshold chosen for its scores from the present costs."""
    while True:
        present = active_policy()
        proposal = Proposal(version, Inputs.of(present).for_new_scores())
        with suppress(PolicyChanged):
            reason = f"Model {version.name} activated"
            return apply_policy(proposal, replacing=present, reason=reason, actor=actor)


def adopt_external_scores(*, with_new_history: bool = False) -> None:
    """Rank by the sender's own scores, if no version is active.

    A top 1% is only a stopgap. Until a person sets a policy, it is chosen again when history
    arrives that may hold labels, and while it rests on too few scores, whenever they double.
    """
    present, version = active_policy(), external_version()
    scored = Transaction.objects.reviewable().converted().filter(scores__version=version)
    if present is None:
        is_due = scored.exists()
    elif present.applied_by == SYSTEM and present.basis == Basis.TOP_SHARE:
        chosen_from = present.predicted["scored_payments"]
        is_due = chosen_from < ENOUGH_SCORES and scored.count() >= 2 * chosen_from
    else:
        return
    if not (is_due or (present and with_new_history)):
        return
    proposal = Proposal(version, Inputs())
    if is_due or proposal.basis == Basis.COST:
        reason = "More arrived to choose from" if present else "Payments came with their own scores"
        # If another request got there first, its policy stands.
        with suppress(PolicyChanged):
            apply_policy(proposal, replacing=present, reason=reason, actor=SYSTEM)
