"""The drill-down page, which lists the payments that make up a figure."""

from collections.abc import Iterator
from dataclasses import fields

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.core.paginator import Paginator
from django.http import HttpResponseBase
from django.shortcuts import render

from reviewqueue import money
from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.errors import Refusal
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Rule
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.wording import number
from reviewqueue.registry.models import ModelVersion
from reviewqueue.reports.dashboards.drill_down import LABELS, SAMPLES, DrillDown, Subset, drill_down
from reviewqueue.reports.dashboards.savings import CAUGHT_PARTS, LOST_PARTS
from reviewqueue.reports.dashboards.selection import Backtest
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.dashboards.filters import MOST_AT_THE_TOP, SEPARATOR, FilterForm
from reviewqueue.web.dashboards.money import PART_TITLES
from reviewqueue.web.failures import failure_page
from reviewqueue.web.parts.formats import score
from reviewqueue.web.parts.tables import csv_download
from reviewqueue.web.threshold.forms import CostsForm

PAGE_SIZE = 100
KINDS = {
    "replay": "Scored payments",
    "live": "Live payments",
    SAMPLES[0]: "The payments that the threshold is chosen on",
    SAMPLES[1]: "The test payments, which take no part in the choice",
    SAMPLES[2]: "The latest scored payments, by which alerts a day are foreseen",
}
_SETS_OF_PARTS: dict[tuple[str, ...], str] = {
    CAUGHT_PARTS: "rejected as fraud",
    LOST_PARTS: "fraud that got through",
    ("rejected",): "rejected, declined or blocked",
}
_MISTAKES = ("good_rejected", "fraud_passed")


class SubsetForm(FilterForm):
    of = forms.ChoiceField(choices=list(KINDS.items()), required=False)
    flagged = forms.NullBooleanField(required=False)
    costly = forms.BooleanField(required=False)
    label = forms.ChoiceField(choices=[(each, each) for each in LABELS], required=False)
    low = forms.FloatField(required=False)
    high = forms.FloatField(required=False)
    top = forms.IntegerField(min_value=1, max_value=MOST_AT_THE_TOP, required=False)
    parts = forms.CharField(required=False)
    asserted = forms.NullBooleanField(required=False)
    judged = forms.BooleanField(required=False)
    reviewed = forms.NullBooleanField(required=False)
    rule = forms.ModelChoiceField(Rule.objects.all(), required=False)
    decline = forms.BooleanField(required=False)
    good_rejected = forms.FloatField(min_value=0, max_value=1, required=False)
    fraud_passed = forms.FloatField(min_value=0, max_value=1, required=False)

    def clean_of(self) -> str:
        return str(self.cleaned_data["of"] or Subset.of)

    def clean_parts(self) -> tuple[str, ...]:
        parts = tuple(filter(None, self.cleaned_data["parts"].split(",")))
        if parts not in _SETS_OF_PARTS and not PART_TITLES.keys() >= set(parts):
            raise forms.ValidationError(f"The parts are {', '.join(PART_TITLES)}.")
        return parts

    def clean(self) -> None:
        self.cleaned_data["pricing"] = None
        if "review_cost" in self.data:
            if not (entered := CostsForm(self.data)).is_valid():
                raise forms.ValidationError("The costs in this address are incomplete.")
            mistakes = {name: self.cleaned_data.get(name) or 0 for name in _MISTAKES}
            inputs = Inputs().with_changes(entered.cleaned_data | mistakes)
            self.cleaned_data["pricing"] = inputs.pricing

    @property
    def subset(self) -> Subset:
        return Subset(**{each.name: self.cleaned_data[each.name] for each in fields(Subset)})

    def conditions(self, version: ModelVersion) -> list[str]:
        """Each filter in words, with scores on the scale of `version`."""
        given, subset = self.cleaned_data, self.subset
        noun = "probability" if version.is_calibrated else "score"
        at = ""
        if subset.threshold is not None and subset.of != "live":
            at = f" at {'an expected saving of ' * bool(subset.pricing)}{number(subset.threshold)}"
        said = [
            subset.flagged is not None and f"{'flagged' if subset.flagged else 'not flagged'}{at}",
            subset.costly and f"fraud, or flagged{at}",
            subset.label and ("no label" if subset.label == "unknown" else subset.label),
            subset.reviewed is not None and ("reviewed" if subset.reviewed else "not reviewed"),
            subset.rule and f"meeting the rule “{subset.rule.name}”",
            subset.low is not None and f"{noun} from {score(subset.low, version)}",
            subset.high is not None and f"{noun} under {score(subset.high, version)}",
            subset.top and f"each day's top {subset.top}",
            _SETS_OF_PARTS.get(subset.parts)
            or " or ".join(PART_TITLES[part].lower() for part in subset.parts),
            subset.asserted is not None and ("by verdict only" if subset.asserted else "confirmed"),
            any(self.days) and str(self.days),
            given["version"] and f"model {given['version'].name}",
            given["policy"] and f"under policy {given['policy'].number}",
            given["origin"],
            given["category"] and SEPARATOR.join(given["category"]),
        ]
        return [each for each in said if each]


@page(PEOPLE)
def payments(request: SignedInRequest) -> HttpResponseBase:
    form, policy = SubsetForm(request.GET), active_policy()
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        which = "filters" if name == NON_FIELD_ERRORS else f"filter {name}"
        return failure_page(400, f"The {which} cannot be used. {errors[0]}")
    try:
        if policy is None:
            raise Refusal("No payment has been scored yet.")
        found = drill_down(form.scope, form.subset, policy)
    except Refusal as refusal:
        return failure_page(404, str(refusal))
    if "csv" in request.GET:
        note_verdicts_seen(request.user)
        return csv_download("payments", _csv_rows(found))
    listing = Paginator(range(len(found)), PAGE_SIZE).get_page(request.GET.get("page"))
    lines = list(found.lines(max(listing.start_index() - 1, 0), listing.end_index()))
    note_verdicts_seen(request.user, [line.alert_id for line in lines])
    context = {
        "title": KINDS[form.subset.of],
        "conditions": form.conditions(Backtest.of(form.scope, policy).version),
        "are_probabilities": all(line.is_probability for line in lines),
        "page": listing,
        "lines": lines,
        "stands_for": found.stands_for,
    }
    return render(request, "dashboards/payments.html", context)


def _csv_rows(found: DrillDown) -> Iterator[tuple[object, ...]]:
    yield "id", "occurred_at", "amount", "currency", "score", "flagged", "label", "source", "alert"
    for payment, *rest, _ in found.lines():
        yield (
            payment.external_id,
            payment.occurred_at,
            money.to_text(payment.amount),
            payment.currency,
            *rest,
        )
