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
from reviewqueue.policy.wording import policy_text
from reviewqueue.reports.dashboards.live_performance import Group, LivePerformance
from reviewqueue.reports.dashboards.savings import THRESHOLD_COST_PARTS, Savings
from reviewqueue.reports.dashboards.scope import Scope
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
    live, currency = LivePerformance(Scope()), current_organisation().reporting_currency
    latest_first = live.policies[::-1]
    listing = Paginator(latest_first, PAGE_SIZE).get_page(request.GET.get("page"))
    results = live.by_policy() if latest_first else {}
    rows = []
    for each in latest_first if "csv" in request.GET else listing:
        rows.append(_predicted(each, currency))
        if each in results:
            rows.append(_live_row(each, *results[each], currency))
    columns = [
        "Policy",
        "Payments",
        f"Alerts in {PER:,}",
        "Precision",
        "Recall",
        f"Cost of {PER:,} payments",
    ]
    context = {
        "policy": latest_first[0] if latest_first else None,
        "page": listing,
        "currency": currency,
        "results": Table("results", "Backtest against live performance", columns, rows),
        "history": Table(
            "policies", "", [*FIELDS, "model", *MONEY_INPUTS], list(map(_stored, latest_first))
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
    values = (*(getattr(policy, name) for name in FIELDS), policy.version.name, *amounts)
    return [Cell("", each) for each in values]


def _predicted(policy: Policy, currency: str) -> Row:
    predicted: dict[str, Any] = policy.predicted
    name, alerts = f"{policy.number}, backtest", daily_cell(PER * predicted["share_flagged"])
    if not (sample := predicted["held_out"] or predicted["chosen_on"]):
        return [name, "", alerts, *[Cell(NOT_KNOWN)] * 3]
    cost = money.from_decimal(Decimal(sample["cost"]["total"]))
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


def _live_row(policy: Policy, group: Group, savings: Savings, currency: str) -> Row:
    drill_down = partial(drill_down_link, of="live", policy=policy.number)
    spent, parts = savings.total(*THRESHOLD_COST_PARTS).amount, ",".join(THRESHOLD_COST_PARTS)
    cost = money_cell(spent * PER // group.payments, currency, drill_down(parts=parts))
    return [
        f"{policy.number}, live",
        count_cell(group.payments, drill_down()),
        daily_cell(PER * group.flagged / group.payments, drill_down(flagged=True)),
        rate_cell(group.figures.precision, drill_down(flagged=True, judged=True)),
        rate_cell(group.figures.recall, drill_down(label="fraud", judged=True)),
        cost._replace(note="so far: immature") if group.is_maturing else cost,
    ]
