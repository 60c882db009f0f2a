"""The threshold page's forms."""

from typing import Any
from urllib.parse import urlencode

from django import forms

from reviewqueue import money
from reviewqueue.policy.inputs import (
    MAX_CAPACITY,
    MAX_COST,
    MAX_POLICY_REASON,
    MONEY_INPUTS,
    TARGETED,
    Inputs,
)
from reviewqueue.policy.models import FlagBy, Objective, Policy


def _cost(label: str, help_text: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label, help_text=help_text, min_value=0, max_value=MAX_COST, decimal_places=4
    )


class CostsForm(forms.Form):
    review_cost = _cost("Cost of a review", "An analyst's time on one alert.")
    false_alarm_cost = _cost(
        "Cost of a false alarm",
        "Holding a good customer's payment: the delay, and support's time.",
    )
    fraud_fee = _cost("Fee for each fraud", "The chargeback fee and its handling.")
    loss_rate = forms.FloatField(
        label="Share of the amount lost",
        help_text="From 0 to 1. It is 1 if a fraud costs the whole payment.",
        min_value=0,
        max_value=1,
    )
    margin = forms.FloatField(
        label="Share lost in a false decline",
        help_text="From 0 to 1. Your margin, which you lose if a good payment is rejected.",
        min_value=0,
        max_value=1,
        required=False,
    )
    daily_capacity = forms.IntegerField(
        label="Reviews a day",
        help_text="How many alerts the team can review in a day. Blank for no limit.",
        min_value=0,
        max_value=MAX_CAPACITY,
        required=False,
    )

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("margin") is None:
            # It then keeps its present value.
            self.cleaned_data.pop("margin", None)
        return self.cleaned_data


class PolicyForm(CostsForm):
    rule = forms.ChoiceField(
        label="Flag payments",
        choices=FlagBy.choices,
        help_text="By expected saving, a large payment needs less suspicion than a small one.",
        required=False,
    )
    objective = forms.ChoiceField(
        label="Aim",
        choices=Objective.choices,
        help_text="Recall is the share of frauds that are flagged. "
        "Precision is the share of alerts that are fraud.",
        required=False,
    )
    target = forms.FloatField(
        help_text="A recall or precision, such as 0.8. For the aim By hand, the threshold itself.",
        required=False,
    )

    decline = forms.BooleanField(
        label="Decline where that costs least",
        help_text="Likely fraud is then rejected at once, with no review.",
        required=False,
    )

    def changes(self, present: Policy) -> dict[str, Any]:
        given = self.cleaned_data
        objective = given["objective"] or Objective.COST
        target = given["target"] if objective in TARGETED else None
        rule = given["rule"] or FlagBy.SCORE
        changes = given | {"rule": rule, "objective": objective, "target": target}
        if objective == Objective.COST and (present.rule, present.objective) == (rule, objective):
            # The form always holds a rule, and leaving it alone is no choice.
            del changes["rule"]
        return changes


class ApplyForm(forms.Form):
    clear_open_alerts = forms.BooleanField(
        required=False,
        widget=forms.CheckboxInput(
            {"data-confirm": "Approve those alerts' payments unreviewed? That cannot be undone."}
        ),
    )
    reason = forms.CharField(label="Why are you changing it?", max_length=MAX_POLICY_REASON)
    # What the admin was looking at, so that nothing else is applied in their name.
    seen_policy = forms.IntegerField(widget=forms.HiddenInput)
    seen_threshold = forms.FloatField(widget=forms.HiddenInput)


def entries(inputs: Inputs) -> dict[str, Any]:
    """The inputs as the form holds them."""
    shown = {name: getattr(inputs, name) for name in PolicyForm.base_fields}
    return shown | {name: money.to_text(shown[name]) for name in MONEY_INPUTS}


def preview_link(inputs: Inputs) -> str:
    return "?" + urlencode(
        {
            name: value
            for name, value in entries(inputs).items()
            if value is not None and value is not False
        }
    )
