"""The threshold page's forms."""

from typing import Any

from django import forms

from reviewqueue import money
from reviewqueue.policy.inputs import MAX_CAPACITY, MAX_COST, MAX_REASON_LENGTH, MONEY_INPUTS
from reviewqueue.policy.models import Objective, Policy


def _cost(label: str, help_text: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label, help_text=help_text, min_value=0, max_value=MAX_COST, decimal_places=4
    )


class CostsForm(forms.Form):
    review_cost = _cost("Cost of a review", "An analyst's time on one alert.")
    false_alarm_cost = _cost("Cost of troubling a good customer", "Delay, support and lost sales.")
    fraud_fee = _cost("Fee for each fraud", "The chargeback fee and its handling.")
    loss_rate = forms.FloatField(
        label="Share of the amount lost",
        help_text="From 0 to 1. It is 1 if a fraud costs the whole payment.",
        min_value=0,
        max_value=1,
    )
    daily_capacity = forms.IntegerField(
        label="Reviews a day",
        help_text="The most the team can do. Blank for no limit.",
        min_value=0,
        max_value=MAX_CAPACITY,
        required=False,
    )
    target = forms.FloatField(
        label="Threshold by hand", help_text="Blank to use the cheapest.", required=False
    )

    @classmethod
    def showing(cls, policy: Policy) -> "CostsForm":
        initial = {name: getattr(policy, name) for name in cls.base_fields}
        return cls(initial=initial | {name: money.to_text(initial[name]) for name in MONEY_INPUTS})

    def changes(self) -> dict[str, Any]:
        by_hand = self.cleaned_data["target"] is not None
        return self.cleaned_data | {"objective": Objective.MANUAL if by_hand else Objective.COST}


class ApplyForm(forms.Form):
    reason = forms.CharField(label="Why are you changing it?", max_length=MAX_REASON_LENGTH)
    # What the admin was looking at, so that nothing else is applied in their name.
    seen_policy = forms.IntegerField(widget=forms.HiddenInput)
    seen_threshold = forms.FloatField(widget=forms.HiddenInput)
