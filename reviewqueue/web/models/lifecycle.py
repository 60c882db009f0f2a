"""The Models page: versions, training, the challenger, and promotion."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.learning import training_set
from reviewqueue.analytics.versions import MOST_PAYMENTS
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.pipeline import runs
from reviewqueue.pipeline.activation import activate, checks_for, require_usable, start_shadow
from reviewqueue.pipeline.own_scores import last_refusal
from reviewqueue.pipeline.thresholds import propose_reverting
from reviewqueue.policy.checks import ChecksFailed, failed_checks
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import active_policy, previous_version
from reviewqueue.policy.wording import policy_text
from reviewqueue.registry.models import ModelVersion, StoredModel, TrainingRun
from reviewqueue.registry.reliance import inputs_known_later
from reviewqueue.registry.versions import challenger, fault_of, held_back, report_of, set_challenger
from reviewqueue.reports.challenge import compare_with_active
from reviewqueue.reports.drift import drift_of
from reviewqueue.reports.model_figures import comparison
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.stale import require_seen

PRUNED_SHOWN = 10


@page(PEOPLE)
def models(request: SignedInRequest) -> HttpResponse:
    policy, rival = active_policy(), challenger()
    published = ModelVersion.objects.published()
    listing = Paginator(published.filter(is_pruned=True).order_by("-pk"), PRUNED_SHOWN).get_page(
        request.GET.get("page")
    )
    versions = [
        each
        for each in published.filter(is_pruned=False).order_by("-pk")
        if not each.is_external or each.policy_set.exists() or last_refusal(each)
    ]
    stored = StoredModel.objects.filter(version__in=[*versions, *listing])
    tested = dict(stored.values_list("version", "report__test"))
    context: dict[str, Any] = {
        "policy": policy,
        "challenger": rival,
        "organisation": current_organisation(),
        "run": TrainingRun.objects.order_by("-pk").first(),
        "held_back": held_back(),
        "versions": [(each, tested.get(each.pk)) for each in versions],
        "pruned": [(each, tested.get(each.pk)) for each in listing],
        "page": listing,
    }
    # Only while the answer could change what the team does.
    if not any(version.is_calibrated for version in versions):
        context["readiness"] = training_set(Knowledge(), MOST_PAYMENTS)
    # The newest candidate to go live, which may be the sender's own scores.
    waiting = rival or (None if policy else next((each for each, _ in context["versions"]), None))
    if waiting:
        context |= {"checked": waiting, "failed": checks_for(waiting)}
    if policy and policy.version.is_external:
        context["useless"] = [each for each in checks_for(policy.version) if each.check == "chance"]
    if policy:
        context["known_later"] = inputs_known_later(policy.version)
        context |= {"previous": previous_version(policy), "drift": drift_of(policy.version)}
        try:
            require_usable(policy.version)
            if rival:
                require_usable(rival)
                context["comparison"] = comparison(report_of(rival), policy.version.name)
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
    def cancel(actor: str) -> str:
        if not (run := runs.unfinished_runs().first()):
            raise Conflict("Nothing was cancelled, because that training had already ended.")
        require_seen(request, run.pk, "Nothing was cancelled. This is a later training.")
        runs.cancel_training(actor=actor)
        return "Training is cancelled."

    return _act(request, cancel)


@page(ADMINS, "GET", "POST")
def activate_version(request: SignedInRequest, name: str) -> HttpResponse:
    version = get_object_or_404(ModelVersion, name=name)
    if request.method == "GET":
        return _failed_checks_page(request, version)
    seen = request.POST.get("seen_policy", "")

    def promote(actor: str) -> str:
        policy = activate(
            version,
            actor=actor,
            insist="insist" in request.POST,
            seen_number=int(seen) if seen.isdecimal() else None,
        )
        organisation = current_organisation()
        said = f"Model {name} is active, and flags {policy_text(policy)}."
        is_older = ModelVersion.objects.published().filter(pk__gt=version.pk).exists()
        is_replaced = organisation.retrain_every_days and organisation.promote_automatically
        if is_older and is_replaced and not version.is_external:
            said += " To keep it, turn off automatic promotion under Settings."
        return said

    try:
        return _act(request, promote)
    except ChecksFailed:
        return redirect("activate", name)


def _failed_checks_page(request: SignedInRequest, version: ModelVersion) -> HttpResponse:
    """Why it did not go live, and the button to insist. `?policy=` names one to revert to."""
    policy, number = active_policy(), request.GET.get("policy", "")
    earlier = number.isdecimal() and get_object_or_404(Policy, number=number, version=version)
    failed = []
    with suppress(Refusal):
        if earlier and earlier != policy:
            failed = failed_checks(propose_reverting(earlier), policy)
        elif not (policy and policy.version == version):
            failed = checks_for(version)
    if not failed:
        return redirect("policies" if earlier else "models")
    context = {"version": version, "policy": policy, "earlier": earlier, "failed": failed}
    return render(request, "models/checks.html", context)


@page(ADMINS, "POST")
def shadow(request: SignedInRequest, name: str) -> HttpResponse:
    def toggle(actor: str) -> str:
        require_seen(
            request,
            getattr(challenger(), "pk", 0),
            "Nothing was changed. The model in shadow has changed since you opened the page.",
        )
        if "stop" in request.POST:
            set_challenger(None, actor=actor)
            return "No model scores in shadow now."
        start_shadow(get_object_or_404(ModelVersion, name=name), actor=actor)
        return f"Model {name} now scores in shadow. It raises no alerts."

    return _act(request, toggle)


def _act(request: SignedInRequest, change: Callable[[str], str]) -> HttpResponse:
    try:
        messages.success(request, change(request.user.username))
    except ChecksFailed:
        raise
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("models")
