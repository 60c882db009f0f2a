"""The dashboards' filters, which travel in the address."""

from datetime import date
from functools import cached_property
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from django import forms
from django.urls import reverse

from reviewqueue.policy.models import Policy
from reviewqueue.registry.models import EXTERNAL, ModelVersion
from reviewqueue.reports.dashboards.scope import Category, Scope
from reviewqueue.transactions.days import day_of, end_of, start_of, team_zone
from reviewqueue.web.parts.fields import day_field

SEPARATOR = " = "
MOST_AT_THE_TOP = 1_000


class VersionField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, version: ModelVersion) -> str:
        return str(version.name)


class PolicyField(forms.ModelChoiceField):  # type: ignore[type-arg]
    @cached_property
    def zone(self) -> ZoneInfo:
        return team_zone()

    def label_from_instance(self, policy: Policy) -> str:
        return f"{policy.number} · {day_of(policy.applied_at, self.zone):%d %b %Y}"


class FilterForm(forms.Form):
    start = day_field("From")
    end = day_field("To")
    version = VersionField(
        ModelVersion.objects.published().exclude(name=EXTERNAL, policy=None).order_by("-pk"),
        to_field_name="name",
        label="Model",
        empty_label="Any",
        required=False,
    )
    policy = PolicyField(
        Policy.objects.order_by("-number").only("number", "applied_at", "version"),
        to_field_name="number",
        empty_label="Any",
        required=False,
    )
    origin = forms.ChoiceField(
        label="Payments",
        choices=[("", "All"), ("live", "Live"), ("history", "History")],
        required=False,
    )
    category = forms.CharField(
        required=False,
        widget=forms.TextInput(
            {"list": "categories", "placeholder": "name = value", "autocomplete": "off"}
        ),
    )
    threshold = forms.FloatField(label="Try a threshold", required=False)
    k = forms.IntegerField(label="Top", min_value=1, max_value=MOST_AT_THE_TOP, required=False)

    def clean_category(self) -> Category | None:
        if not (text := self.cleaned_data["category"]):
            return None
        name, _, value = text.partition(SEPARATOR if SEPARATOR in text else "=")
        if not (name.strip() and value.strip()):
            raise forms.ValidationError("Write a column and its value, such as channel = web.")
        return Category(name.strip(), value.strip())

    def clean_end(self) -> date | None:
        start = self.cleaned_data.get("start")
        end: date | None = self.cleaned_data["end"]
        if start and end and end < start:
            raise forms.ValidationError("The period ends before it starts.")
        return end

    @cached_property
    def scope(self) -> Scope:
        given = self.cleaned_data
        return Scope(
            start=given["start"] and start_of(given["start"], team_zone()),
            end=given["end"] and end_of(given["end"], team_zone()),
            version=given["version"],
            policy=given["policy"],
            category=given["category"],
            is_history=given["origin"] == "history" if given["origin"] else None,
        )

    @cached_property
    def given(self) -> dict[str, Any]:
        return {name: self.data[name] for name in FilterForm.base_fields if self.data.get(name)}

    @property
    def query(self) -> str:
        return urlencode(self.given)

    def drill_down(self, **subset: object) -> str:
        """The address of a figure's drill-down, within these filters."""
        wanted = {k: v for k, v in (self.given | subset).items() if v is not None}
        return f"{self._drill_down_url}?{urlencode(wanted)}"

    def drill_down_days(self, first: date, last: date, **subset: object) -> str:
        start, end = self.cleaned_data["start"], self.cleaned_data["end"]
        days = {"start": max(first, start or first), "end": min(last, end or last)}
        return self.drill_down(of="live", **days, **subset)

    @cached_property
    def _drill_down_url(self) -> str:
        return reverse("drill_down")
