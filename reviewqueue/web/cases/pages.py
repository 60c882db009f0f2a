"""The list of cases, a case's page, and its summary for print."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import PEOPLE, REVIEWERS
from reviewqueue.accounts.users import reviewers
from reviewqueue.alerts.cases.changes import change_case, payment_ids_of
from reviewqueue.alerts.cases.comments import mark_read, mentions_of, people
from reviewqueue.alerts.cases.files import LARGEST_MB
from reviewqueue.alerts.cases.models import MAX_SUMMARY_LENGTH, MAX_TITLE_LENGTH, Case, CaseStatus
from reviewqueue.alerts.undo import last_step_on
from reviewqueue.events.log import record_event
from reviewqueue.reports.cases import contents_of, timeline_of, with_totals
from reviewqueue.reports.results import note_results_seen
from reviewqueue.transactions.days import team_zone
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.fields import SettingsForm

PAGE_SIZE = 50


class CaseForm(SettingsForm):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH)
    owner = forms.ChoiceField(
        choices=lambda: [("", "Nobody"), *((x.username, x.username) for x in reviewers())],
        required=False,
    )
    status = forms.ChoiceField(choices=CaseStatus.choices)
    summary = forms.CharField(
        max_length=MAX_SUMMARY_LENGTH,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="What happened, for a bank or the police. It is printed, and comments are not.",
    )

    def clean_summary(self) -> str:
        return str(self.cleaned_data["summary"]).replace("\r\n", "\n")


@page(PEOPLE)
def cases(request: SignedInRequest) -> HttpResponse:
    is_closed = Q(status=CaseStatus.CLOSED)
    views = {"open": ~is_closed, "mine": ~is_closed & Q(owner=request.user), "closed": is_closed}
    view = request.GET["view"] if request.GET.get("view") in views else "open"
    ids = Case.objects.filter(views[view]).order_by("-changed_at").values_list("pk", flat=True)
    shown = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "view": view,
        "views": list(views),
        "page": shown,
        "cases": with_totals(list(shown)),
        "mentions": mentions_of(request.user),
        "currency": current_organisation().reporting_currency,
    }
    return render(request, "cases/list.html", context)


@page(PEOPLE)
def case_page(request: SignedInRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, pk=case_id)
    mark_read(case, request.user)
    return _show(request, case, _form_for(case))


@page(REVIEWERS, "POST")
def edit(request: SignedInRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, pk=case_id)
    if not (form := _form_for(case, request.POST)).is_valid():
        return _show(request, case, form)
    if "owner" in (edits := form.edits()):
        edits["owner"] = reviewers().filter(username=edits["owner"]).first()
    change_case(case, actor=request.user, **edits)
    messages.success(request, "The case is saved.")
    return redirect("case", case.pk)


@page(PEOPLE)
def summary(request: SignedInRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, pk=case_id)
    with transaction.atomic():
        record_event("export.made", "exports", actor=request.user.username, kind=case.subject)
    return render(request, "cases/summary.html", _about(request, case) | {"zone": team_zone()})


def _form_for(case: Case, data: Any = None) -> CaseForm:
    owner = case.owner.username if case.owner and case.owner in reviewers() else ""
    shown = {name: getattr(case, name) for name in ("title", "status", "summary")}
    return CaseForm(data, initial=shown | {"owner": owner})


def _show(request: SignedInRequest, case: Case, form: CaseForm) -> HttpResponse:
    about = _about(request, case)
    context = about | {
        "form": form,
        "timeline": timeline_of(case, about["contents"].files),
        "people": people().exclude(pk=request.user.pk)[:12],
        "largest_mb": LARGEST_MB,
        "last_step": last_step_on(payment_ids_of(case), request.user),
    }
    return render(request, "cases/page.html", context)


def _about(request: SignedInRequest, case: Case) -> dict[str, Any]:
    contents = contents_of(case)
    note_results_seen(request.user, [result for _, result in contents.payments])
    return {
        "case": case,
        "contents": contents,
        "currency": current_organisation().reporting_currency,
    }
