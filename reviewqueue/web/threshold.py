"""The threshold page: costs in, a preview, and a new policy."""

from typing import Any

import numpy as np
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from reviewqueue import money
from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.errors import Refusal
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import PolicyChanged, active_policy, apply_policy, propose_change
from reviewqueue.policy.proposals import Proposal, Sample
from reviewqueue.transactions.team import current_team
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.charts import Axis, Chart, Point, Series, allow_inline_styles, threshold_axis
from reviewqueue.web.formats import number
from reviewqueue.web.threshold_forms import ApplyForm, CostsForm
from scoring.metrics import spread_thresholds

HISTORY_LENGTH = 50


@allow_inline_styles
@page(PEOPLE)
def threshold(request: SignedInRequest) -> HttpResponse:
    policy = active_policy()
    context: dict[str, Any] = {
        "policy": policy,
        "currency": current_team().reporting_currency,
        "history": Policy.objects.select_related("version").order_by("-number")[:HISTORY_LENGTH],
    }
    if policy:
        previewing = request.user.is_admin and "review_cost" in request.GET
        form = CostsForm(request.GET) if previewing else CostsForm.showing(policy)
        context |= {"form": form, "previewing": previewing}
        try:
            if not previewing or form.is_valid():
                present, proposal = propose_change(form.changes() if previewing else {})
                context |= _preview(present, proposal, context["currency"])
        except Refusal as refusal:
            context["refusal"] = refusal
    return render(request, "threshold.html", context)


@page(ADMINS, "POST")
def apply(request: SignedInRequest) -> HttpResponse:
    """The costs are in the query string, as they were for the preview."""
    costs, form = CostsForm(request.GET), ApplyForm(request.POST)
    try:
        if not (costs.is_valid() and form.is_valid()):
            raise Refusal("Preview the costs and give a reason, then apply.")
        present, proposal = propose_change(costs.changes())
        if present.number != form.cleaned_data["seen_policy"]:
            raise PolicyChanged(f"{present.applied_by} changed the policy after your preview.")
        if proposal.threshold != form.cleaned_data["seen_threshold"]:
            raise PolicyChanged("New data has moved the threshold since your preview.")
        reason, actor = form.cleaned_data["reason"], request.user.username
        policy = apply_policy(proposal, replacing=present, reason=reason, actor=actor)
    except Refusal as refusal:
        messages.error(request, f"Nothing was applied. {refusal}")
        return redirect(reverse("threshold", query=request.GET))
    messages.success(
        request,
        f"Policy {policy.number} is active. Payments scored from now on are flagged at "
        f"{number(policy.threshold)} or more.",
    )
    return redirect("threshold")


def _preview(present: Policy, proposal: Proposal, currency: str) -> dict[str, Any]:
    thresholds = present.threshold, proposal.threshold
    samples = (
        ("Where the threshold is chosen", proposal.chosen_on),
        ("On test payments that take no part in the choice", proposal.held_out),
    )
    seen = {"seen_policy": present.number, "seen_threshold": repr(proposal.threshold)}
    return {
        "proposal": proposal,
        "alerts_per_day": [proposal.alerts_per_day(each) for each in thresholds],
        "samples": [
            (title, sample, [sample.at(each) for each in thresholds])
            for title, sample in samples
            if sample
        ],
        "chart": proposal.chosen_on
        and _cost_chart(proposal.chosen_on, present, proposal, currency),
        "apply_form": ApplyForm(initial=seen),
    }


def _cost_chart(sample: Sample, present: Policy, proposal: Proposal, currency: str) -> Chart:
    cheapest = sample.curve.cheapest()
    marks = {cheapest: "Cheapest"}
    for value, name in ((proposal.threshold, "Proposed"), (present.threshold, "Now")):
        if value not in marks:
            marks[value] = name
        elif name == "Now":
            marks[value] += ", now"
    thresholds = np.union1d(spread_thresholds(sample.scores, 300), list(marks)).tolist()
    costs = {each: sample.curve.at(each) for each in thresholds}
    # Reviewing everything costs so much that it would flatten the part that matters.
    ceiling = 1.5 * max(sample.cost_of_no_review, *(costs[each].total for each in marks))
    shown = {each: cost for each, cost in costs.items() if cost.total <= ceiling}
    return Chart(
        "cost",
        f"Total cost at each threshold, over {sample.payments:,} labelled payments",
        threshold_axis(list(shown), is_calibrated=proposal.version.is_calibrated),
        Axis(f"Total cost ({currency})"),
        [Series("Total cost", list(shown), [cost.total / money.SCALE for cost in shown.values()])],
        ["Threshold", "Reviews", "False alarms", "Missed fraud", "Total"],
        [
            [
                f"{number(each)} ({marks[each].lower()})" if each in marks else number(each),
                *(
                    money.display_rounded(part, currency)
                    for part in (cost.reviews, cost.false_alarms, cost.missed_fraud, cost.total)
                ),
            ]
            for each, cost in reversed(shown.items())
        ],
        [Point(name, each, costs[each].total / money.SCALE) for each, name in marks.items()],
    )
