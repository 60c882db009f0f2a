"""The dashboards' filters, which travel in the address."""

from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.urls import reverse

from reviewqueue.analytics.categories import Category
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.policy.models import Policy
from reviewqueue.registry.models import EXTERNAL, ModelVersion
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.transactions.days import FIRST_DAY, day_of, team_zone, today
from reviewqueue.web.dashboards.periods import PERIODS, USUAL, Days
from reviewqueue.web.parts.fields import day_field
from reviewqueue.web.parts.formats import day

SEPARATOR = " = "
MOST_AT_THE_TOP = 1_000
# There may be a new one of each every day. Older ones still work in an address.
MOST_LISTED = 40


class FilterForm(forms.Form):
    period = forms.ChoiceField(
        choices=list(PERIODS.items()), required=False, widget=forms.HiddenInput
    )
    start = day_field("From")
    end = day_field("To")
    version = forms.ModelChoiceField(
        ModelVersion.objects.published().exclude(name=EXTERNAL, policy=None).order_by("-pk"),
        to_field_name="name",
        label="Model",
        required=False,
    )
    policy = forms.ModelChoiceField(
        Policy.objects.order_by("-number"), to_field_name="number", required=False
    )
    origin = forms.ChoiceField(
        label="Payments",
        choices=[("", "All"), ("live", "Live"), ("history", "History")],
        required=False,
    )
    category = forms.CharField(required=False, widget=forms.HiddenInput)
    threshold = forms.FloatField(
        label="Try a threshold", required=False, widget=forms.NumberInput({"placeholder": "score"})
    )
    k = forms.IntegerField(label="Top", min_value=1, max_value=MOST_AT_THE_TOP, required=False)
    by = forms.CharField(label="By", required=False, max_length=200)

    # The period that stands for none being asked for.
    usual_days = Days()

    def clean_category(self) -> Category | None:
        if not (text := self.cleaned_data["category"]):
            return None
        name, sign, value = text.partition(SEPARATOR if SEPARATOR in text else "=")
        if not (name.strip() and sign):
            raise forms.ValidationError("Choose a category on the Breakdown tab.")
        return Category(name.strip(), value.strip())

    def clean_end(self) -> date | None:
        start = self.cleaned_data.get("start")
        end: date | None = self.cleaned_data["end"]
        if start and end and end < start:
            raise forms.ValidationError("The period ends before it starts.")
        return end

    def list_choices(self) -> None:
        versions = self.fields["version"].queryset.values_list("name", flat=True)  # type: ignore[attr-defined]
        policies, zone = (
            Policy.objects.order_by("-number").values_list("number", "applied_at"),
            team_zone(),
        )
        listed = {
            "version": {each: each for each in versions[:MOST_LISTED]},
            "policy": {
                str(n): f"{n} · {day(day_of(at, zone))}" for n, at in policies[:MOST_LISTED]
            },
        }
        for name, choices in listed.items():
            chosen = {each: each for each in [self.data.get(name)] if each}
            self.fields[name].widget.choices = ({"": "Any"} | chosen | choices).items()

    def default_to_recent_days(self, knowledge: Knowledge, *, with_history: bool) -> None:
        """The last 28, or if those have no payments, the last 28 that do."""
        given, periods = self.cleaned_data, knowledge.decisions.days.periods
        if given["version"] or given["policy"]:
            return
        if not with_history or given["origin"]:
            periods = periods[periods % 2 == (with_history and given["origin"] == "history")]
        days = [FIRST_DAY + timedelta(each // 2) for each in periods.tolist()]
        self.usual_days, so_far = (
            Days.named(USUAL, now := today()),
            [each for each in days if each <= now],
        )
        if days and (last := (so_far or days)[-1]) not in (now - timedelta(n) for n in range(28)):
            self.usual_days = Days.named(USUAL, last)

    @cached_property
    def days(self) -> Days:
        given = self.cleaned_data
        if given["start"] or given["end"]:
            return Days(given["start"], given["end"])
        return Days.named(given["period"], today()) if given["period"] else self.usual_days

    @cached_property
    def scope(self) -> Scope:
        given, zone = self.cleaned_data, team_zone()
        return Scope(
            start=self.days.start(zone),
            end=self.days.end(zone),
            version=given["version"],
            policy=given["policy"],
            category=given["category"],
            is_history=given["origin"] == "history" if given["origin"] else None,
        )

    @property
    def live_scope(self) -> Scope:
        return replace(self.scope, is_history=None)

    @cached_property
    def given(self) -> dict[str, Any]:
        return {name: self.data[name] for name in FilterForm.base_fields if self.data.get(name)}

    @property
    def query(self) -> str:
        """What the other tabs keep."""
        return self.query_with(threshold=None, k=None, by=None, origin=None)

    def query_with(self, **changes: object) -> str:
        return urlencode({k: v for k, v in (self.given | changes).items() if v is not None})

    @property
    def period_links(self) -> list[tuple[str, str, bool]]:
        """Each one's title and address, and whether it is shown."""
        now, shown = today(), self.is_valid() and self.days
        return [
            (
                title,
                "?" + self.query_with(period=name, start=None, end=None),
                shown == Days.named(name, now),
            )
            for name, title in PERIODS.items()
        ]

    def drill_down(self, **subset: object) -> str:
        """The address of a figure's drill-down, within these filters."""
        days = {
            "period": None,
            "by": None,
            "k": None,
            "start": self.days.first,
            "end": self.days.last,
        }
        if subset.get("of") == "live":
            days |= {"origin": None, "threshold": None}
        return f"{self._drill_down_url}?{self.query_with(**days | subset)}"

    def drill_down_days(self, first: date, last: date, **subset: object) -> str:
        start, end = self.days
        days = {"start": max(first, start or first), "end": min(last, end or last)}
        return self.drill_down(of="live", **days, **subset)

    @cached_property
    def _drill_down_url(self) -> str:
        return reverse("drill_down")
