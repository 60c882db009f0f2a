"""Lists and simple rules: adding one with a preview, and what each has found."""

from datetime import date, datetime, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.accounts.users import reviewers
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.errors import Refusal
from reviewqueue.policy.conditions import FIELDS, TESTS, condition_text, read_condition
from reviewqueue.policy.models import MAX_RULE_NAME_LENGTH, Action, ReviewRule
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.review_rules import add_rule, set_expiry
from reviewqueue.reports import rule_results
from reviewqueue.reports.payment_rows import rows_for
from reviewqueue.transactions.cards import keyed_hash
from reviewqueue.transactions.days import end_of, team_zone, today
from reviewqueue.transactions.entities import link_named
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.fields import day_field
from reviewqueue.web.parts.tables import (
    Row,
    Table,
    count_cell,
    money_cell,
    page_or_table,
    rate_cell,
)
from reviewqueue.web.stale import require_seen
from reviewqueue.web.threshold.links import drill_down_link

CONDITIONS, PAGE_SIZE = 3, 25
USUAL_LIFE, LONGEST_LIFE = timedelta(days=90), timedelta(days=730)


class RuleForm(forms.Form):
    name = forms.CharField(
        max_length=MAX_RULE_NAME_LENGTH, help_text="Analysts see it on the alerts that it raises."
    )
    action = forms.ChoiceField(
        label="What it does",
        choices=Action.choices,
        help_text="Where two rules disagree, the payment is reviewed.",
    )
    owner = forms.ModelChoiceField(reviewers(), empty_label=None, help_text="Who answers for it.")
    last_day = day_field(
        "Expires after",
        "At the end of this day, in the team's time zone. It can be renewed.",
        required=True,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for place in range(CONDITIONS):
            names = forms.TextInput({"list": "names", "autocomplete": "off"})
            self.fields |= {
                f"field{place}": forms.CharField(
                    label="And" if place else "Where",
                    max_length=200,
                    required=not place,
                    widget=names,
                ),
                f"test{place}": forms.ChoiceField(
                    label="Test", choices=list(TESTS.items()), required=False
                ),
                f"values{place}": forms.CharField(
                    label="Values, one on each line",
                    required=False,
                    widget=forms.Textarea({"rows": 2 if place else 4, "autocomplete": "off"}),
                ),
            }

    def sections(self) -> dict[str, Any]:
        parts = ("field", "test", "values")
        return {
            "about": [self[name] for name in self.base_fields],
            "conditions": [
                [self[f"{part}{place}"] for part in parts] for place in range(CONDITIONS)
            ],
        }

    def clean_last_day(self) -> datetime:
        day: date = self.cleaned_data["last_day"]
        if not timedelta() <= day - today() <= LONGEST_LIFE:
            raise forms.ValidationError("Choose a day from today to two years ahead.")
        return end_of(day, team_zone()) - timedelta(seconds=1)

    def clean(self) -> dict[str, Any]:
        conditions = []
        for place in range(CONDITIONS):
            field, test, text = (
                self.cleaned_data.get(f"{part}{place}", "") for part in ("field", "test", "values")
            )
            try:
                if text and not field:
                    raise Refusal("Say what these are values of.")
                if field:
                    conditions.append(read_condition(field, test or "in", text))
            except Refusal as refusal:
                self.add_error(f"values{place}", str(refusal))
        return self.cleaned_data | {"conditions": conditions}


@page(PEOPLE)
def rules(request: SignedInRequest) -> HttpResponseBase:
    listed = ReviewRule.objects.select_related("owner").order_by("-expires_at")
    listing = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    currency = current_organisation().reporting_currency
    results = rule_results.results_of(list(listing)) if listing else {}
    rows = [_results(rule, *found, currency) for rule, found in results.items()]
    columns = [
        "Rule",
        "Payments that met it",
        "Share that is fraud",
        "Against the threshold",
        "Share of those that is fraud",
        "Their known fraud",
    ]
    context = {
        "policy": active_policy(),
        "currency": currency,
        "page": listing,
        "rules": [(each, list(map(condition_text, each.conditions))) for each in listing],
        "results": Table("rules", "What each rule has found", columns, rows),
    }
    return page_or_table(request, "threshold/rules.html", context)


@page(ADMINS, "GET", "POST")
def new_rule(request: SignedInRequest) -> HttpResponse:
    initial = {"owner": request.user, "last_day": (today() + USUAL_LIFE).isoformat()}
    form = RuleForm(request.POST or None, initial=initial | _about_an_entity(request))
    latest = Transaction.objects.order_by("-pk").first()
    entities = (each.name for each in current_organisation().all_entity_types)
    context: dict[str, Any] = {
        "policy": active_policy(),
        "currency": current_organisation().reporting_currency,
        "names": dict.fromkeys([*entities, *FIELDS, *(latest.attributes if latest else ())]),
    }
    if form.is_valid():
        given = form.cleaned_data
        # Only what was previewed is saved.
        seen = context["seen"] = keyed_hash(repr((given["action"], given["conditions"])))
        if request.POST.get("save") == seen:
            add_rule(
                given["name"],
                given["action"],
                given["conditions"],
                owner=given["owner"],
                expires_at=given["last_day"],
                actor=request.user.username,
            )
            messages.success(request, "The rule applies to payments scored from now on.")
            return redirect("rules")
        context["was_edited"] = "save" in request.POST
        preview = rule_results.preview(given["conditions"])
        raises = given["action"] == Action.ALWAYS
        examples = rows_for(Transaction.objects.filter(pk__in=preview.example_ids).order_by("-pk"))
        note_verdicts_seen(request.user, [row.alert_id for row in examples.values() if row.label])
        context |= {
            "preview": preview,
            "examples": list(examples.values()),
            "raises": raises,
            "changed": preview.passed if raises else preview.flagged,
            "tests": list(map(condition_text, given["conditions"])),
        }
    return render(request, "threshold/new_rule.html", context | form.sections())


@page(ADMINS, "POST")
def change_rule(request: SignedInRequest, rule_id: int) -> HttpResponse:
    rule, now = get_object_or_404(ReviewRule, pk=rule_id), timezone.now()
    change = "renewed" if rule.is_in_force else "ended"
    require_seen(
        request,
        rule.expires_at,
        f"Nothing was changed. Someone {change} “{rule.name}” after you opened the page.",
    )
    expires_at = (
        max(now + USUAL_LIFE, rule.expires_at)
        if "renew" in request.POST and not rule.lists_nobody
        else min(now, rule.expires_at)
    )
    set_expiry(rule, expires_at, actor=request.user.username)
    is_renewed = expires_at > now
    messages.success(request, f"“{rule.name}” {'is renewed' if is_renewed else 'has ended'}.")
    return redirect("rules")


def _about_an_entity(request: SignedInRequest) -> dict[str, str]:
    """From an entity's page, by way of a payment, which keeps personal data out of the address."""
    id, name = request.GET.get("payment", ""), request.GET.get("entity", "")
    payment = (
        Transaction.objects.filter(pk=id).first()
        if id.isdecimal() and id.isascii() and len(id) < 19
        else None
    )
    entity = link_named(payment, name) if payment else None
    return {"field0": name, "values0": getattr(payment, entity.column)} if entity else {}


def _results(
    rule: ReviewRule, met: rule_results.RuleStats, overruled: rule_results.RuleStats, currency: str
) -> Row:
    link = drill_down_link(of="live", rule=rule.pk)
    against = f"{link}&overruled=True"
    return [
        rule.name,
        *(count_cell(met.payments, link), rate_cell(met.fraud_share, link)),
        *(count_cell(overruled.payments, against), rate_cell(overruled.fraud_share, against)),
        money_cell(overruled.fraud_amount, currency, f"{against}&label=fraud"),
    ]
