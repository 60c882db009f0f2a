"""The audit log's page."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.reports.audit import PAGE_SIZE, search_events
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.fields import day_field

KINDS = (
    *("alert", "backup", "batch", "case", "customer", "declines", "desk", "entity", "export"),
    *("key", "labels", "list", "mapping", "model", "notifications", "pattern", "payment"),
    *("payments", "policy", "queue", "rate", "ring", "rule", "spot_checks", "stripe", "team"),
    *("training", "transaction", "user", "webhook"),
)


class AuditForm(forms.Form):
    text = forms.CharField(label="Words, a payment id, or alert:12", required=False, max_length=200)
    actor = forms.CharField(label="By", required=False, max_length=150)
    kind = forms.ChoiceField(
        label="About", choices=[("", "Anything"), *((kind, kind) for kind in KINDS)], required=False
    )
    start = day_field("From")
    end = day_field("To")


class PagedAuditForm(AuditForm):
    before = forms.IntegerField(required=False, min_value=1)


@page(ADMINS)
def audit_log(request: SignedInRequest) -> HttpResponse:
    form = PagedAuditForm(request.GET)
    events = search_events(**form.cleaned_data) if form.is_valid() else []
    told = [each.subject for each in events[:PAGE_SIZE] if "verdict" in each.snapshot]
    note_verdicts_seen(request.user, [int(subject.removeprefix("alert:")) for subject in told])
    context = {
        "form": AuditForm(request.GET),
        "events": events[:PAGE_SIZE],
        "older": events[PAGE_SIZE - 1].pk if len(events) > PAGE_SIZE else None,
    }
    return render(request, "admin/audit.html", context)
