"""A cutoff's effect, as plain data: what the API returns and a policy keeps."""

from dataclasses import asdict
from typing import Any

from reviewqueue import money
from reviewqueue.policy.declining import turned_away
from reviewqueue.policy.proposals import Proposal
from reviewqueue.policy.samples import Sample
from scoring.decisions.actions import Pricing
from scoring.decisions.cutoffs import Cutoff


def describe_effect(proposal: Proposal, cutoff: Cutoff) -> dict[str, Any]:
    """On the proposal's payments, and at its costs."""
    validation, pricing = proposal.validation, proposal.inputs.pricing
    share = validation.volume.share_flagged(cutoff)
    return {
        "threshold": cutoff.threshold,
        "scored_payments": validation.scored_payments,
        "share_flagged": share,
        "alerts_per_day": validation.volume.alerts_per_day(cutoff),
        "declines_per_day": validation.volume.declines_per_day(cutoff),
        "false_declines_per_day": asdict(turned_away(validation, cutoff, 1)),
        "chosen_on": validation.chosen_on and _on_sample(validation.chosen_on, cutoff, pricing),
        "held_out": validation.held_out and _on_sample(validation.held_out, cutoff, pricing),
    }


def _on_sample(sample: Sample, cutoff: Cutoff, pricing: Pricing) -> dict[str, Any]:
    rates, cost = sample.rates(cutoff), sample.cost(cutoff, pricing.costs)
    parts = asdict(cost) | {"total": cost.total, "with_no_review": cost.with_no_review}
    return {
        "payments": sample.payments,
        "frauds": sample.frauds,
        "alerts": sample.alerts(cutoff),
        "reported_share": sample.reported_share,
        "shows_missed_fraud": sample.sees_all,
        "precision": asdict(rates.precision),
        "recall": asdict(rates.recall),
        "cost": {name: money.to_text(units) for name, units in parts.items()},
        "cost_with_mistakes": money.to_text(round(sample.priced(cutoff, pricing).sum())),
    }
