"""The tabs of one model version."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.columns import input_title
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.reliance import inputs_known_later
from reviewqueue.registry.versions import challenger, report_of
from reviewqueue.reports.drift import drift_of
from reviewqueue.reports.model_figures import caveats, comparison, headline_figures, learned_from
from reviewqueue.transactions.organisation import change_organisation, current_organisation
from reviewqueue.web.access import SignedInRequest, allow_inline_styles, page
from reviewqueue.web.models import charts
from reviewqueue.web.parts.tables import page_or_table
from reviewqueue.web.stale import require_seen
from scoring.evaluation.drift import MIN_PAYMENTS, MOVED
from scoring.features.columns import is_attribute
from scoring.models.comparison import CLEAR_LEAD

USES = {"": None, "input": True, "shown": False}


def version_context(name: str, *, needs_report: bool = True) -> dict[str, Any]:
    version, policy = get_object_or_404(ModelVersion, name=name), active_policy()
    if needs_report and version.is_external:
        raise Http404
    return {
        "version": version,
        "report": None if version.is_external else report_of(version),
        "is_active": policy is not None and policy.version == version,
        "policy": policy,
        "is_challenger": policy is not None and challenger() == version,
    }


@allow_inline_styles
@page(PEOPLE)
def report(request: SignedInRequest, name: str) -> HttpResponse:
    context = version_context(name, needs_report=False)
    if (stored := context["report"]) is None:
        return redirect("model_drift", name)
    drawn = (
        charts.precision_recall_chart(stored),
        charts.roc_chart(stored),
        charts.calibration_chart(stored),
        charts.importance_chart(stored),
    )
    context |= {
        "known_later": inputs_known_later(context["version"]),
        "figures": headline_figures(stored),
        "learned_from": learned_from(stored),
        "comparison": comparison(stored),
        "caveats": caveats(stored),
        "has_unlabelled": any(rows["unknown"] for rows in stored["rows"].values()),
        "charts": [chart for chart in drawn if chart],
        "parts": [
            (part, rows, rows["frauds"] / rows["payments"])
            for part in ("fit", "calibration", "test")
            for rows in [stored["rows"][part]]
        ],
    }
    return render(request, "models/report.html", context)


@allow_inline_styles
@page(PEOPLE)
def candidates(request: SignedInRequest, name: str) -> HttpResponse:
    context = version_context(name)
    context |= {"chart": charts.candidates_chart(context["report"]), "clear_lead": CLEAR_LEAD}
    return render(request, "models/candidates.html", context)


@page(PEOPLE)
def inputs(request: SignedInRequest, name: str) -> HttpResponse:
    context = version_context(name)
    stored, overrides = context["report"], current_organisation().input_overrides
    context |= {
        "attributes": [
            (column, stored["left_out"].get(column), overrides.get(column))
            for column in _attributes(stored)
        ],
        "overrides": overrides,
        "computed": [
            input_title(column) for column in stored["inputs"] if not is_attribute(column)
        ],
    }
    return render(request, "models/inputs.html", context)


@page(ADMINS, "POST")
def save_inputs(request: SignedInRequest, name: str) -> HttpResponse:
    columns = _attributes(version_context(name)["report"])
    chosen = {
        column: USES.get(request.POST.get(f"use-{at}", "")) for at, column in enumerate(columns)
    }
    present = current_organisation().input_overrides
    require_seen(
        request, present, "Nothing was saved. Someone changed these after you opened the page."
    )
    merged = present | chosen
    overrides = {column: use for column, use in merged.items() if use is not None}
    change_organisation(input_overrides=overrides, actor=request.user.username)
    messages.success(request, "Saved. It applies to the next model that is trained.")
    return redirect("model_inputs", name)


@allow_inline_styles
@page(PEOPLE)
def drift(request: SignedInRequest, name: str) -> HttpResponseBase:
    context = version_context(name, needs_report=False)
    found = drift_of(context["version"])
    context |= {
        "drift": found,
        "chart": found and charts.alert_rate_chart(found),
        "moved_at": MOVED,
        "min_payments": MIN_PAYMENTS,
    }
    return page_or_table(request, "models/drift.html", context)


def _attributes(report: dict[str, Any]) -> list[str]:
    """Those left out come first, since they are what an admin must check."""
    names = [*sorted(report["left_out"]), *report["inputs"]]
    return [name for name in names if is_attribute(name)]
