"""The Models page: versions, training, the challenger, and promotion."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.errors import Refusal
from reviewqueue.evidence.ledger import current_facts
from reviewqueue.pipeline import runs
from reviewqueue.pipeline.activation import activate, previous_version, require_usable, start_shadow
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.wording import policy_text
from reviewqueue.registry.models import ModelVersion, StoredModel, TrainingRun
from reviewqueue.registry.readiness import readiness
from reviewqueue.registry.versions import challenger, fault_of, set_challenger
from reviewqueue.reports.challenge import compare_with_active
from reviewqueue.reports.drift import drift_of
from reviewqueue.transactions.team import current_team
from reviewqueue.web.access import SignedInRequest, page


@page(PEOPLE)
def models(request: SignedInRequest) -> HttpResponse:
    policy, rival = active_policy(), challenger()
    tested = dict(StoredModel.objects.values_list("version", "report__test"))
    versions = ModelVersion.objects.published().order_by("-pk")
    context: dict[str, Any] = {
        "policy": policy,
        "challenger": rival,
        "team": current_team(),
        "run": TrainingRun.objects.order_by("-pk").first(),
        "versions": [
            (version, tested.get(version.pk))
            for version in versions
            if not version.is_external or version.policy_set.exists()
        ],
    }
    # It reads every label, so only while the answer could change what the team does.
    if not any(version.is_calibrated for version in versions):
        context["readiness"] = readiness(current_facts().labelled_frame())
    if policy:
        context |= {"previous": previous_version(policy), "drift": drift_of(policy.version)}
        try:
            require_usable(policy.version)
            if rival:
                require_usable(rival)
                context["challenge"] = compare_with_active(rival, policy)
        except Refusal as refusal:
            context |= {"fault": str(refusal), "is_stopped": bool(fault_of(policy.version))}
    return render(request, "models/list.html", context)


@page(PEOPLE)
def training_progress(request: SignedInRequest) -> HttpResponse:
    """Polled while a run is unfinished."""
    if run := runs.unfinished_runs().first():
        return render(request, "models/progress.html", {"run": run})
    return HttpResponseClientRefresh()


@page(ADMINS, "POST")
def train(request: SignedInRequest) -> HttpResponse:
    def start(actor: str) -> str:
        runs.request_training(compare="compare" in request.POST, actor=actor)
        return "Training has been asked for. You can leave this page."

    return _act(request, start)


@page(ADMINS, "POST")
def cancel_training(request: SignedInRequest) -> HttpResponse:
    runs.cancel_training(actor=request.user.username)
    return redirect("models")


@page(ADMINS, "POST")
def activate_version(request: SignedInRequest, name: str) -> HttpResponse:
    def promote(actor: str) -> str:
        policy = activate(get_object_or_404(ModelVersion, name=name), actor=actor)
        return f"Model {name} is active, and flags {policy_text(policy)}."

    return _act(request, promote)


@page(ADMINS, "POST")
def shadow(request: SignedInRequest, name: str) -> HttpResponse:
    def toggle(actor: str) -> str:
        if "stop" in request.POST:
            set_challenger(None, actor=actor)
            return "No model scores in shadow now."
        start_shadow(get_object_or_404(ModelVersion, name=name), actor=actor)
        return f"Model {name} now scores in shadow. It raises no alerts."

    return _act(request, toggle)


def _act(request: SignedInRequest, change: Callable[[str], str]) -> HttpResponse:
    try:
        messages.success(request, change(request.user.username))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("models")
