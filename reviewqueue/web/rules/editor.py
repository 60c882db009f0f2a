"""Writing a rule: checking it as it is typed, its backtest, and saving it."""

import json
from datetime import date, datetime, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.accounts.users import reviewers
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.policy.models import MAX_RULE_NAME_LENGTH, Action, NamedList, Rule, RuleBacktest
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.changes import add_rule
from reviewqueue.policy.rules.names import Names
from reviewqueue.policy.rules.wording import as_text, as_words
from reviewqueue.reports.payment_rows import rows_for
from reviewqueue.reports.rules.actions import replaced_by
from reviewqueue.reports.rules.jobs import (
    has_failed,
    start_backtest,
    stored_backtest,
    stored_suggestions,
)
from reviewqueue.transactions.cards import keyed_hash
from reviewqueue.transactions.days import end_of, team_zone, today
from reviewqueue.transactions.entities import link_named, shown_value
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.conditions import completions, condition_field, read_back
from reviewqueue.web.parts.fields import day_field
from reviewqueue.web.rules.figures import answer_for, figures_of, warning_for

LONGEST_LIFE = timedelta(days=730)


def end_of_last_day(day: date | None) -> datetime | None:
    if day and not timedelta() <= day - today() <= LONGEST_LIFE:
        raise forms.ValidationError("Choose a day from today to two years ahead.")
    return end_of(day, team_zone()) - timedelta(seconds=1) if day else None


class RuleForm(forms.Form):
    when = condition_field()
    action = forms.ChoiceField(
        label="Then",
        choices=[(each.value, f"{each.label} the payment") for each in Action],
        initial=Action.REVIEW,
        help_text="Where rules disagree, block comes before review, and review before allow.",
    )
    name = forms.CharField(
        max_length=MAX_RULE_NAME_LENGTH, help_text="Analysts and your payment system see it."
    )
    owner = forms.ModelChoiceField(reviewers(), empty_label=None, help_text="Who answers for it.")
    last_day = day_field("Expires after", "At the end of this day. Blank for never.")

    def clean_last_day(self) -> datetime | None:
        return end_of_last_day(self.cleaned_data["last_day"])


class StartForm(forms.Form):
    """What a new rule may start from."""

    copy = forms.ModelChoiceField(Rule.objects.all(), required=False)
    search = forms.ModelChoiceField(RuleBacktest.objects.filter(draft__isnull=True), required=False)
    list = forms.ModelChoiceField(NamedList.objects.exclude(entity=""), required=False)
    place = forms.IntegerField(min_value=0, required=False)
    # An entity is named by way of a payment, which keeps personal data out of the address.
    payment = forms.ModelChoiceField(Transaction.objects.all(), required=False)
    entity = forms.CharField(required=False)

    def draft(self) -> dict[str, str]:
        self.is_valid()
        given = self.cleaned_data
        if rule := given.get("copy"):
            return {"when": rule.when, "action": rule.action, "name": rule.name}
        if named := given.get("list"):
            return {"when": as_text(s.InList(s.Entity(named.entity), named.pk, named.name, True))}
        if (search := given.get("search")) and search.result:
            for each in stored_suggestions(search.result)[given.get("place") or 0 :]:
                return {"when": as_text(each.test), "action": each.action}
        if (payment := given.get("payment")) and (
            entity := link_named(payment, given.get("entity", ""))
        ):
            text = getattr(payment, entity.column), shown_value(payment, entity)
            return {"when": as_text(s.OneOf(s.Entity(entity.name), (text,)))}
        return {}


@page(ADMINS, "GET", "POST")
def new_rule(request: SignedInRequest) -> HttpResponse:
    initial = {"owner": request.user, **StartForm(request.GET).draft()}
    form, names = RuleForm(request.POST or None, initial=initial), Names()
    context: dict[str, Any] = {"form": form, "completions": completions(names)}
    context |= read_back(form["when"].value() or "", names)
    if form.is_valid() and (condition := context.get("condition")):
        given, seen = form.cleaned_data, request.POST.get("save") or request.POST.get("shadow")
        draft = {"action": given["action"], "condition": s.to_json(condition.test)}
        draft["replacing"] = replaced_by(given["name"])
        # Only what was backtested is saved.
        if seen == _digest(draft):
            is_shadow = "shadow" in request.POST
            add_rule(
                *(given["name"], given["action"], condition),
                owner=given["owner"],
                actor=request.user.username,
                expires_at=given["last_day"],
                is_shadow=is_shadow,
            )
            does = (
                "runs in shadow, and changes no decision"
                if is_shadow
                else "applies to payments scored from now on"
            )
            messages.success(request, f"The rule {does}.")
            return redirect("rules")
        context |= {"was_edited": bool(seen)} | _backtest(request, start_backtest(draft).pk)
    return render(request, "rules/editor.html", context)


@page(ADMINS, "POST")
def check(request: SignedInRequest) -> HttpResponse:
    """By POST, since what is being typed may be a card number."""
    return render(request, "rules/read_back.html", read_back(request.POST.get("when", ""), Names()))


@page(ADMINS)
def backtest(request: SignedInRequest, backtest_id: int) -> HttpResponse:
    return render(request, "rules/backtest.html", _backtest(request, backtest_id))


def _backtest(request: SignedInRequest, backtest_id: int) -> dict[str, Any]:
    asked = RuleBacktest.objects.filter(pk=backtest_id).first()
    if not (asked and asked.draft) or has_failed(asked):
        return {"has_failed": True}
    action, currency = asked.draft["action"], current_organisation().reporting_currency
    context = {
        "asked": asked,
        "tested": f"{action.capitalize()} where {as_words(s.from_json(asked.draft['condition']))}",
    }
    if not asked.result:
        return context
    found = stored_backtest(asked.result)
    examples = rows_for(Transaction.objects.filter(pk__in=found.example_ids).order_by("-pk"))
    note_verdicts_seen(request.user, [row.alert_id for row in examples.values() if row.label])
    return context | {
        "backtest": found,
        "answer": answer_for(found, currency),
        "warning": warning_for(found, action, currency),
        "figures": figures_of(found, action, currency),
        "examples": list(examples.values()),
        "seen": _digest(asked.draft),
    }


def _digest(draft: dict[str, Any]) -> str:
    return keyed_hash(json.dumps([draft["action"], draft["condition"]], sort_keys=True))
