"""The settings page: the desk, learning from labels, currency and rates."""

from decimal import Decimal
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib import messages
from django.db.models import Count, Min
from django.http import HttpResponse
from django.shortcuts import redirect, render

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.alerts.deadlines import open_for_longer_than
from reviewqueue.alerts.desk import change_desk, current_desk
from reviewqueue.alerts.models import MAX_VERDICT_REASON, Fallback
from reviewqueue.errors import Refusal
from reviewqueue.evidence.ledger import present_complete_period
from reviewqueue.pipeline.currency import set_rate, set_reporting_currency
from reviewqueue.transactions.models import Rate, Transaction
from reviewqueue.transactions.rates import reporting_currency_is_fixed, set_time_zone
from reviewqueue.transactions.team import change_team, current_team
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.fields import CurrencyField, SettingsForm, day_field
from reviewqueue.web.stale import require_seen


class TeamForm(SettingsForm):
    reporting_currency = CurrencyField(
        "Reporting currency", "Costs and sums are in it. It cannot change once payments are stored."
    )
    time_zone = forms.ChoiceField(
        choices=lambda: [(zone, zone) for zone in sorted(available_timezones())],
        help_text="Days begin at midnight here, in every figure and filter. "
        "Times that name no zone are read in it from now on.",
    )


def _days(label: str, help_text: str, least: int = 0) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=least, max_value=730, required=False
    )


class LearningForm(SettingsForm):
    outcomes_complete_after_days = _days(
        "Outcomes are complete after (days)",
        "By then nearly every chargeback has come, often 90 to 120 days. Older payments with none "
        "count as legitimate, and younger ones are not learned from. "
        "Too few days flatters every figure.",
    )
    label_delay_days = _days(
        "Labels with no date were known after (days)",
        "The usual delay. While this is blank, such labels feed no history feature.",
    )
    retrain_every_days = _days(
        "Train a new model every (days)", "It scores in shadow until an admin promotes it.", least=1
    )


def _hours(label: str, help_text: str) -> forms.FloatField:
    return forms.FloatField(
        label=label, help_text=help_text, min_value=0.01, max_value=10_000, required=False
    )


def _fallback(label: str) -> forms.ChoiceField:
    help_text = "From now on. The alert can still be decided, which sends a correction."
    return forms.ChoiceField(label=label, help_text=help_text, choices=Fallback.choices)


class DeskForm(SettingsForm):
    hours_allowed = _hours(
        "Hours allowed for an alert", "After this it is overdue, and stands out."
    )
    expire_after_hours = _hours(
        "Hours until it expires",
        "It then leaves the queue unreviewed. Blank for never.",
    )
    when_expired = _fallback("A payment whose alert expires")
    when_unsure = _fallback("A payment that an analyst is unsure of")
    silent_after_hours = _hours(
        "Hours of silence allowed",
        "With no live payment for longer, every page says so. Blank for any.",
    )
    second_review_share = forms.FloatField(
        label="Share reviewed twice",
        help_text="From 0 to 1. A second analyst answers without seeing the first verdict.",
        min_value=0,
        max_value=1,
    )
    spot_check_share = forms.FloatField(
        label="Spot checks for each alert",
        help_text="From 0 to 1. Unflagged payments drawn at random, to learn what is missed.",
        min_value=0,
        max_value=1,
    )
    verdict_reasons = forms.CharField(
        label="Reasons for a verdict",
        help_text="One on each line. The first nine have the keys 1 to 9.",
        widget=forms.Textarea({"rows": 6}),
        max_length=2_000,
        required=False,
    )

    def clean_verdict_reasons(self) -> list[str]:
        lines = (line.strip() for line in self.cleaned_data["verdict_reasons"].splitlines())
        reasons = list(dict.fromkeys(filter(None, lines)))
        if any(len(reason) > MAX_VERDICT_REASON for reason in reasons):
            raise forms.ValidationError(
                f"A reason can have at most {MAX_VERDICT_REASON} characters."
            )
        return reasons

    def clean_expire_after_hours(self) -> float | None:
        hours: float | None = self.cleaned_data["expire_after_hours"]
        if hours and hours < (self.cleaned_data.get("hours_allowed") or 0):
            raise forms.ValidationError("An alert cannot expire before it is overdue.")
        return hours

    def clean(self) -> dict[str, Any]:
        """A new expiry can decide a whole backlog of payments, so that must be agreed to."""
        given = self.cleaned_data
        fallback = given.get("when_expired", Fallback.HOLD)
        is_edited = {"expire_after_hours", "when_expired"}.intersection(self.changed_data)
        decides = is_edited and fallback != Fallback.HOLD and "expire_now" not in self.data
        if decides and (count := open_for_longer_than(given.get("expire_after_hours"))):
            self.fields["expire_now"] = forms.BooleanField(label=f"Yes, {fallback} them")
            raise forms.ValidationError(
                f"Open alerts that would expire at once: {count:,}. To {fallback} their "
                "payments, tick the box below and save again."
            )
        return given


class RateForm(forms.Form):
    currency = CurrencyField("Currency")
    value = forms.DecimalField(
        label="Rate",
        help_text="What one unit of it is worth in the reporting currency.",
        min_value=Decimal("1e-10"),
        max_value=10**6,
        decimal_places=10,
    )
    valid_from = day_field(
        "From", "It holds until the next rate. The same date again corrects it.", required=True
    )


@page(ADMINS, "GET", "POST")
def team_settings(request: SignedInRequest) -> HttpResponse:
    team, actor = current_team(), request.user.username
    saving = request.POST.get("save")
    team_form = TeamForm(request.POST if saving == "team" else None, initial=vars(team))
    team_form.fields["reporting_currency"].disabled = reporting_currency_is_fixed()
    rate_form = RateForm(request.POST if saving == "rate" else None)
    learning_form = LearningForm(request.POST if saving == "learning" else None, initial=vars(team))
    desk = current_desk()
    shown = vars(desk) | {"verdict_reasons": "\n".join(desk.verdict_reasons)}
    desk_form = DeskForm(request.POST if saving == "desk" else None, initial=shown)
    try:
        if desk_form.is_valid():
            change_desk(**desk_form.edits(), actor=actor)
            messages.success(request, "The settings are saved.")
            return redirect("settings")
        if team_form.is_valid():
            edits = team_form.edits()
            if currency := edits.get("reporting_currency"):
                set_reporting_currency(currency, actor=actor)
            if zone := edits.get("time_zone"):
                set_time_zone(zone, actor=actor)
            messages.success(request, "The settings are saved.")
            return redirect("settings")
        if learning_form.is_valid():
            change_team(**learning_form.edits(), actor=actor)
            messages.success(request, "The settings are saved. Train a model to make use of them.")
            return redirect("settings")
        if rate_form.is_valid():
            _require_rate_seen(request, rate_form.cleaned_data)
            set_rate(**rate_form.cleaned_data, actor=actor)
            messages.success(request, "The rate is saved.")
            return redirect("settings")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    rateless = Transaction.objects.filter(reporting_amount=None).values("currency")
    context = {
        "team": team,
        "team_form": team_form,
        "rate_form": rate_form,
        "desk_form": desk_form,
        "learning_form": learning_form,
        "complete_period": present_complete_period(),
        "rates": Rate.objects.order_by("currency", "-valid_from"),
        "rates_seen": _rate_values(),
        "needed": rateless.annotate(count=Count("pk"), since=Min("occurred_at")).order_by(
            "currency"
        ),
    }
    return render(request, "admin/settings.html", context)


def _rate_values() -> list[tuple[int, str]]:
    return list(Rate.objects.order_by("pk").values_list("pk", "value"))


def _require_rate_seen(request: SignedInRequest, given: dict[str, Any]) -> None:
    rate = Rate.objects.filter(currency=given["currency"], valid_from=given["valid_from"]).first()
    if rate and Decimal(rate.value) != given["value"]:
        require_seen(
            request,
            _rate_values(),
            "Nothing was saved. The rates changed after you opened the page, and "
            f"{rate.currency} is {rate.value} from that day. Set it again to replace that.",
        )
