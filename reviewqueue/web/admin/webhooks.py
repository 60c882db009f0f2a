"""The admin's pages for webhooks."""

import json

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.errors import Refusal
from reviewqueue.events.messages import envelope
from reviewqueue.events.models import MAX_URL_LENGTH, Delivery, DeliveryStatus, Endpoint
from reviewqueue.transactions.days import start_of, team_zone
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.webhooks import endpoints
from reviewqueue.webhooks.backlog import count_owed

PAGE_SIZE = 50


class EndpointForm(forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=MAX_URL_LENGTH,
        help_text="Such as https://shop.example.com/hooks. It is sent every decision from now on.",
    )


class LogForm(forms.Form):
    status = forms.ChoiceField(choices=[("", "Any"), *DeliveryStatus.choices], required=False)
    payment = forms.CharField(label="Payment id", required=False)
    before = forms.IntegerField(required=False, min_value=1)


class ActionForm(forms.Form):
    delivery = forms.IntegerField(required=False)
    since = forms.DateField(required=False, input_formats=["%Y-%m-%d"])


@page(ADMINS, "GET", "POST")
def webhooks(request: SignedInRequest) -> HttpResponse:
    form = EndpointForm(request.POST or None)
    if form.is_valid():
        try:
            return redirect(
                "webhook",
                endpoints.add_endpoint(form.cleaned_data["url"], actor=request.user.username).pk,
            )
        except Refusal as refusal:
            form.add_error("url", str(refusal))
    listed = [(each, count_owed(each)) for each in Endpoint.objects.order_by("pk")]
    return render(request, "admin/webhooks.html", {"form": form, "endpoints": listed})


@page(ADMINS)
def webhook(request: SignedInRequest, endpoint_id: int) -> HttpResponse:
    endpoint, form = get_object_or_404(Endpoint, pk=endpoint_id), LogForm(request.GET)
    given = form.cleaned_data if form.is_valid() else {}
    lookups = {"status": "status", "before": "pk__lt"}
    log = endpoint.deliveries.filter(
        **{lookup: given[name] for name, lookup in lookups.items() if given.get(name)}
    )
    if payment := given.get("payment"):
        # Found first, or SQLite would go through all of the endpoint's deliveries.
        theirs = Delivery.objects.filter(message__subject=payment)
        log = log.filter(pk__in=list(theirs.values_list("pk", flat=True)))
    deliveries = list(log.select_related("message").order_by("-pk")[: PAGE_SIZE + 1])
    context = {
        "endpoint": endpoint,
        "owed": count_owed(endpoint),
        "form": form,
        "deliveries": [
            (each, json.dumps(envelope(each.message))) for each in deliveries[:PAGE_SIZE]
        ],
        "older": deliveries[PAGE_SIZE - 1].pk if len(deliveries) > PAGE_SIZE else None,
    }
    return render(request, "admin/webhook.html", context)


@page(ADMINS, "POST")
def change_webhook(request: SignedInRequest, endpoint_id: int, action: str) -> HttpResponse:
    endpoint, actor = get_object_or_404(Endpoint, pk=endpoint_id), request.user.username
    match action:
        case "remove":
            endpoints.remove_endpoint(endpoint, actor=actor)
            return redirect("webhooks")
        case "pause" | "resume":
            endpoints.set_paused(endpoint, action == "pause", actor=actor)
        case "test":
            endpoints.send_test(endpoint, actor=actor)
            messages.success(request, "A test is on its way. The log shows how it went.")
        case "replay":
            count = _replay(endpoint, ActionForm(request.POST), actor)
            messages.success(request, f"{count:,} message{pluralize(count)} will be sent again.")
        case _:
            raise Http404
    return redirect("webhook", endpoint.pk)


def _replay(endpoint: Endpoint, form: ActionForm, actor: str) -> int:
    """One delivery, all since a day, or else the failed ones."""
    if not form.is_valid():
        return 0
    if since := form.cleaned_data["since"]:
        return endpoints.replay_since(endpoint, start_of(since, team_zone()), actor=actor)
    one = form.cleaned_data["delivery"]
    chosen = (
        Delivery.objects.filter(pk=one)
        if one
        else Delivery.objects.filter(status=DeliveryStatus.FAILED)
    )
    return endpoints.replay(endpoint, chosen, actor=actor)
