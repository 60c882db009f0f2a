"""A proposal's effect, as plain data: what the API returns and a policy keeps."""

from dataclasses import asdict
from typing import Any

from reviewqueue import money
from reviewqueue.policy.proposals import Proposal, Sample


def describe_effect(proposal: Proposal, threshold: float) -> dict[str, Any]:
    return {
        "threshold": threshold,
        "scored_payments": proposal.scored_payments,
        "share_flagged": proposal.share_flagged(threshold),
        "alerts_per_day": proposal.alerts_per_day(threshold),
        "chosen_on": _on_sample(proposal.chosen_on, threshold),
        "held_out": _on_sample(proposal.held_out, threshold),
    }


def _on_sample(sample: Sample | None, threshold: float) -> dict[str, Any] | None:
    if sample is None:
        return None
    outcome = sample.at(threshold)
    costs = asdict(outcome.cost) | {
        "total": outcome.cost.total,
        "with_no_review": sample.cost_of_no_review,
    }
    return asdict(outcome) | {
        "payments": sample.payments,
        "frauds": sample.frauds,
        "cost": {name: money.to_text(units) for name, units in costs.items()},
    }
