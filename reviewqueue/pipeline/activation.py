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


def adopt_external_scores() -> None:
    """Rank by the sender's own scores, if no version is active.

    A first trial payment would leave a meaningless threshold for good. So until a person sets
    one, a top 1% taken from too few scores is taken again each time their number doubles.
    """
    present, version = active_policy(), external_version()
    scored = Transaction.objects.reviewable().converted().filter(scores__version=version)
    reason = "Payments arrived with their own scores"
    if present is None:
        if not scored.exists():
            return
    else:
        chosen_from = present.predicted["scored_payments"]
        is_provisional = present.applied_by == SYSTEM and present.basis == Basis.TOP_SHARE
        if not is_provisional or chosen_from >= ENOUGH_SCORES or scored.count() < 2 * chosen_from:
            return
        reason = "More scores arrived to choose from"
    # If another request got there first, its policy stands.
    with suppress(PolicyChanged):
        apply_policy(Proposal(version, Inputs()), replacing=present, reason=reason, actor=SYSTEM)
