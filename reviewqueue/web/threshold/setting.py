"""The threshold page: costs in, a preview, and a new policy."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.alerts.clearing import preview_open_alerts
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.pipeline.thresholds import change_policy
from reviewqueue.policy.checks import failed_checks
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import (
    PolicyChanged,
    active_policy,
    propose_change,
    require_unchanged,
)
from reviewqueue.policy.proposals import Proposal
from reviewqueue.policy.wording import policy_text
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, allow_inline_styles, page
from reviewqueue.web.parts.tables import page_or_table
from reviewqueue.web.threshold.advice import advice_context
from reviewqueue.web.threshold.bands import bands_context
from reviewqueue.web.threshold.comparison import columns_for, comparison, sensitivity
from reviewqueue.web.threshold.cost_chart import cost_chart
from reviewqueue.web.threshold.forms import ApplyForm, PolicyForm, entries, preview_link

# Payments keep coming while an admin reads, and each batch may shift a threshold a little.
SAME_ALERTS_WITHIN = 0.02


@allow_inline_styles
@page(PEOPLE)
def threshold(request: SignedInRequest) -> HttpResponseBase:
    policy = active_policy()
    context: dict[str, Any] = {
        "policy": policy,
        "currency": current_organisation().reporting_currency,
    }
    if policy:
        previewing = "review_cost" in request.GET
        form = PolicyForm(request.GET if previewing else None, initial=entries(Inputs.of(policy)))
        context |= {"form": form, "previewing": previewing}
        try:
            if not previewing or form.is_valid():
                present, proposal = propose_change(form.changes(policy) if previewing else {})
                context |= _preview(present, proposal, context["currency"])
                if previewing and request.user.is_admin:
                    context |= _to_apply(present, proposal)
        except Refusal as refusal:
            context["refusal"] = str(refusal)
    return page_or_table(request, "threshold/setting.html", context)


@page(ADMINS, "POST")
def apply(request: SignedInRequest) -> HttpResponse:
    """The costs are in the query string, as they were for the preview."""
    costs, form = PolicyForm(request.GET), ApplyForm(request.POST)
    try:
        if not (costs.is_valid() and form.is_valid() and (shown := active_policy())):
            raise Refusal("Preview the costs and give a reason, then apply.")
        given, (present, proposal) = form.cleaned_data, propose_change(costs.changes(shown))
        require_unchanged(present, given["seen_policy"])
        _require_as_previewed(proposal, given["seen_threshold"])
        policy, cleared = change_policy(
            proposal,
            replacing=present,
            reason=given["reason"],
            clear_open_alerts=given["clear_open_alerts"],
            actor=request.user.username,
            insist="insist" in request.POST,
        )
    except Refusal as refusal:
        # Shown on the page as it stands, which keeps the reason that was typed.
        raise Conflict(f"Nothing was applied. {refusal}") from refusal
    also = (
        f" {cleared:,} open alert{pluralize(cleared, ' was,s were')} cleared."
        * given["clear_open_alerts"]
    )
    messages.success(
        request, f"Policy {policy.number} is active, and flags {policy_text(policy)}.{also}"
    )
    return redirect("policies")


def _require_as_previewed(proposal: Proposal, seen_threshold: float) -> None:
    cutoffs = proposal.cutoff, proposal.inputs.cutoff(seen_threshold)
    now, seen = map(proposal.validation.volume.flagged, cutoffs)
    if abs(now - seen) > SAME_ALERTS_WITHIN * seen:
        raise PolicyChanged("New data has moved the threshold since your preview.")


def _preview(present: Policy, proposal: Proposal, currency: str) -> dict[str, Any]:
    validation, shortfall = proposal.validation, proposal.choice.shortfall
    sample = validation.chosen_on
    chart = cost_chart(sample, present, proposal, currency) if sample else {}
    columns = columns_for(present, proposal)
    table, sections = comparison(columns, proposal, currency)
    return chart | {
        "proposal": {
            "choice": proposal.choice,
            "inputs": proposal.inputs,
            "cutoff": proposal.cutoff,
        },
        "offer_link": shortfall and preview_link(shortfall.offer),
        "offer_aim": shortfall and shortfall.offer.objective,
        **advice_context(present, proposal, currency),
        **bands_context(present, proposal, currency),
        "columns": columns,
        "comparison": table,
        "sections": sections,
        "sensitivity": sensitivity(proposal, currency),
        "spot_check_share": current_review_settings().spot_check_share,
    }


def _to_apply(present: Policy, proposal: Proposal) -> dict[str, Any]:
    seen = {"seen_policy": present.number, "seen_threshold": repr(proposal.choice.threshold)}
    return {
        "starts_declining": proposal.inputs.decline and not present.decline,
        "cap": current_review_settings().max_declines_an_hour,
        "flags_nothing": not proposal.validation.volume.flagged(proposal.cutoff),
        "failed_checks": failed_checks(proposal, present),
        "open_alerts": preview_open_alerts(proposal),
        "apply_form": ApplyForm(initial=seen),
    }
