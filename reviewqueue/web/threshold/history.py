"""Every policy, what it was expected to do and what it did, and going back to one."""

from decimal import Decimal
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from reviewqueue import money
from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.errors import Refusal
from reviewqueue.pipeline.thresholds import revert_to
from reviewqueue.policy.checks import ChecksFailed
from reviewqueue.policy.inputs import MONEY_INPUTS
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.wording import policy_text
from reviewqueue.reports.dashboards.live_performance import Result, results_by_policy
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.tables import (
    NOT_KNOWN,
    Cell,
    Row,
    Table,
    count_cell,
    daily_cell,
    money_cell,
    page_or_table,
    rate_cell,
)
from reviewqueue.web.threshold.links import drill_down_link
from scoring.evaluation.intervals import Estimate

PAGE_SIZE, PER = 25, 1_000
FIELDS = (
    *("number", "rule", "threshold", "basis", "objective", "target", "loss_rate", "daily_capacity"),
    *("applied_by", "applied_at", "reason"),
)


class RevertForm(forms.Form):
    seen_policy = forms.IntegerField()


@page(PEOPLE)
def policies(request: SignedInRequest) -> HttpResponseBase:
    currency = current_organisation().reporting_currency
    latest_first = Policy.objects.select_related("version").order_by("-number")
    listing = Paginator(latest_first, PAGE_SIZE).get_page(request.GET.get("page"))
    shown = list(latest_first if "csv" in request.GET else listing)
    results = results_by_policy(shown)
    rows = []
    for each in shown:
        rows.append(_predicted(each, currency))
        if each in results:
            rows.append(_live_row(each, results[each], currency))
    columns = [
        "Policy",
        "Payments",
        f"Flagged in {PER:,}",
        "Precision",
        "Recall",
        f"Cost of {PER:,} payments",
    ]
    context = {
        "policy": active_policy(),
        "page": listing,
        "currency": currency,
        "results": Table("results", "Backtest against live performance", columns, rows),
        "history": Table(
            "policies",
            "",
            [*FIELDS, "model", *MONEY_INPUTS, "margin", "decline"],
            list(map(_stored, shown)),
        ),
    }
    return page_or_table(request, "threshold/history.html", context)


@page(ADMINS, "POST")
def revert(request: SignedInRequest, number: int) -> HttpResponse:
    earlier, form = get_object_or_404(Policy, number=number), RevertForm(request.POST)
    try:
        seen = form.cleaned_data["seen_policy"] if form.is_valid() else 0
        actor, insist = request.user.username, "insist" in request.POST
        policy = revert_to(earlier, seen_number=seen, actor=actor, insist=insist)
    except ChecksFailed:
        return redirect(reverse("activate", args=[earlier.version.name], query={"policy": number}))
    except Refusal as refusal:
        messages.error(request, f"Nothing was reverted. {refusal}")
    else:
        flags = f"model {policy.version.name} flags {policy_text(policy)}"
        messages.success(request, f"Policy {policy.number} brings back policy {number}: {flags}.")
    return redirect("policies")


def _stored(policy: Policy) -> Row:
    amounts = (money.to_text(getattr(policy, name)) for name in MONEY_INPUTS)
    values = (
        *(getattr(policy, name) for name in FIELDS),
        policy.version.name,
        *amounts,
        policy.margin,
        policy.decline,
    )
    return [Cell("", each) for each in values]


def _predicted(policy: Policy, currency: str) -> Row:
    predicted: dict[str, Any] = policy.predicted
    name, alerts = f"{policy.number}, backtest", daily_cell(PER * predicted["share_flagged"])
    if not (sample := predicted["held_out"] or predicted["chosen_on"]):
        return [name, "", alerts, *[Cell(NOT_KNOWN)] * 3]
    cost = money.from_decimal(Decimal(sample.get("cost_with_mistakes", sample["cost"]["total"])))
    rates = (rate_cell(Estimate(**sample[each])) for each in ("precision", "recall"))
    payments = sample["payments"]
    return [
        name,
        count_cell(payments),
        alerts,
        *rates,
        money_cell(cost * PER // payments, currency)._replace(
            note="" if sample.get("shows_missed_fraud", True) else "at least"
        ),
    ]


def _live_row(policy: Policy, result: Result, currency: str) -> Row:
    drill_down = partial(drill_down_link, of="live", policy=policy.number)
    is_known, lost = (
        result.fraud_loss.value is not None,
        result.fraud_loss.value or result.known_loss.amount,
    )
    cost = money_cell(round((result.savings.spent.value + lost) * PER / result.payments), currency)
    return [
        f"{policy.number}, live",
        count_cell(result.payments, drill_down()),
        daily_cell(PER * result.alerts.flagged / result.payments, drill_down(flagged=True)),
        rate_cell(result.figures.precision, drill_down(flagged=True, judged=True)),
        rate_cell(result.figures.recall, drill_down(label="fraud", judged=True)),
        cost._replace(note="" if is_known else "at least"),
    ]
