"""Drill-down links for the threshold page's figures."""

from urllib.parse import urlencode

from django.urls import reverse

from reviewqueue import money
from scoring.decisions.cutoffs import BySaving, Cutoff, Measure


def drill_down_link(**query: object) -> str:
    return f"{reverse('drill_down')}?{urlencode(query)}"


def sample_link(of: str, measure: Measure | None = None) -> str:
    """The list of these payments. A saving depends on costs, so its address carries them."""
    query: dict[str, object] = {"of": of}
    if isinstance(measure, BySaving):
        query |= {
            "review_cost": money.to_text(measure.costs.review),
            "false_alarm_cost": money.to_text(measure.costs.false_alarm),
            "fraud_fee": money.to_text(measure.costs.fraud_fee),
            "loss_rate": measure.costs.loss_rate,
        }
    return drill_down_link(**query)


def cutoff_link(of: str, cutoff: Cutoff, query: str) -> str:
    more: dict[str, object] = {"threshold": cutoff.threshold}
    if pricing := cutoff.declining:
        prices = ("margin", "good_rejected", "fraud_passed")
        more |= {"decline": True} | {name: getattr(pricing, name) for name in prices}
    return f"{sample_link(of, cutoff.measure)}&{urlencode(more)}&{query}"
