"""How far a new installation has come towards its first alert."""

from reviewqueue.alerts.models import Alert
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Policy
from reviewqueue.transactions.models import Batch


def first_steps(policy: Policy | None) -> dict[str, bool] | None:
    """Whether each is done. None once there has been an alert."""
    if Alert.objects.exists():
        return None
    stored = Batch.objects.filter(accepted__gt=0, withdrawn_at=None)
    # History never comes singly, and saying so spares a look at every payment from `/score`.
    history = stored.filter(is_history=True, is_single=False)
    return {
        "costs": not Inputs.of(policy).costs_are_placeholders,
        "history": policy is not None or history.exists(),
        "model": policy is not None,
        "live": stored.filter(is_history=False).exists(),
    }
