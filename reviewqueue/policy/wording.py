"""A threshold in words, which depend on its rule."""

from reviewqueue import money
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Policy
from reviewqueue.transactions.organisation import current_organisation
from scoring.decisions.cutoffs import ALWAYS_FLAGGED_FROM, BySaving, Cutoff


def number(value: float) -> str:
    if abs(value) >= 1000:
        return f"{value:.2f}".removesuffix(".00")
    # Four digits would show 0.99996 as 1, which flags something else entirely.
    return f"{value:.10g}" if 0.9999 < value < 1 else f"{value:.4g}"


def threshold_text(cutoff: Cutoff, currency: str) -> str:
    if isinstance(cutoff.measure, BySaving):
        return money.display_cents(cutoff.threshold, currency)
    return number(cutoff.threshold)


def cutoff_text(cutoff: Cutoff, currency: str) -> str:
    """What it flags, to follow the word "flags"."""
    shown = threshold_text(cutoff, currency)
    text = f"scores of {shown} or more"
    if isinstance(cutoff.measure, BySaving):
        text = (
            f"payments whose review is expected to save {shown} or more, "
            f"and any whose probability of fraud is {ALWAYS_FLAGGED_FROM:.0%} or more"
        )
    return text + ". It declines a payment where that costs least" * bool(cutoff.declining)


def policy_text(policy: Policy) -> str:
    return cutoff_text(cutoff_of(policy), current_organisation().reporting_currency)
