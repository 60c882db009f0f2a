"""What is done on a case's page: its verdict, comments, files and contents."""

from collections import Counter

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import PEOPLE, REVIEWERS
from reviewqueue.alerts.cases import changes, files
from reviewqueue.alerts.cases.comments import add_comment
from reviewqueue.alerts.cases.models import Attachment, Case
from reviewqueue.alerts.decisions import outcome_for
from reviewqueue.alerts.payment_reports import Effect, effects_of
from reviewqueue.errors import Refusal
from reviewqueue.ingest.table import UNSTORABLE, quote
from reviewqueue.reports.cases import contents_of
from reviewqueue.reports.downloads import attachment
from reviewqueue.reports.payments.search import payments_called
from reviewqueue.reports.results import note_results_seen
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.models import Outcome, PaymentStatus, Truth
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.fields import ids_in
from reviewqueue.web.parts.formats import counted
from reviewqueue.web.payments.reporting import say_reported
from reviewqueue.web.queue.forms import NoteForm


@page(REVIEWERS, "GET", "POST")
def verdict(request: SignedInRequest, case_id: int, answer: str) -> HttpResponse:
    case, user = get_object_or_404(Case, pk=case_id), request.user
    if answer not in Truth.values:
        raise Http404
    if request.method == "POST":
        seen, tell = ids_in(request.POST.get("payments", "").split()), "tell" in request.POST
        say_reported(
            request, changes.decide_case(case, seen, answer, tell=tell, actor=user), answer
        )
        return redirect("case", case.pk)
    results = [result for _, result in contents_of(case).payments]
    note_results_seen(user, results)
    ids = [each.payment.pk for each in results]
    effects = effects_of(ids, answer, tell=True, actor=user, confirmed=None)
    marked = [x for x in results if effects[x.payment] in (Effect.VERDICT, Effect.REPORT)]
    outcomes = Counter(x.decision for x in marked if x.payment.status == PaymentStatus.AUTHORISED)
    opposite = {Outcome.APPROVE.value, Outcome.REJECT.value} - {outcome_for(answer)}
    context = {
        "case": case,
        "answer": answer,
        "ids": " ".join(map(str, ids)),
        "results": marked,
        "held": outcomes[Outcome.HOLD],
        "reversed": outcomes[opposite.pop()],
        "already_so": list(effects.values()).count(Effect.ALREADY_SO),
        "left_alone": [x for x in results if effects[x.payment] == Effect.LEFT_ALONE],
    }
    return render(request, "cases/verdict.html", context)


@page(REVIEWERS, "POST")
def comment(request: SignedInRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, pk=case_id)
    for name in add_comment(case, NoteForm(request.POST).text(), actor=request.user):
        messages.warning(request, f"The comment is saved, but nobody is called {quote(name)}.")
    return redirect("case", case.pk)


@page(REVIEWERS, "POST")
def change_items(request: SignedInRequest, case_id: int) -> HttpResponse:
    """Take one out, or add payments by their ids."""
    case, text = get_object_or_404(Case, pk=case_id), request.POST.get("ids", "").strip()
    for item_id in ids_in(request.POST.getlist("remove")):
        changes.remove_item(case, item_id, actor=request.user)
    if text := UNSTORABLE.sub("", text):
        words = text.replace(",", " ").split()[: changes.MOST_PAYMENTS + 1]
        found = (
            {text: ids}
            if (ids := payments_called(text))
            else {x: payments_called(x) for x in words}
        )
        if unknown := [quote(mask_card_numbers(id)) for id, ids in found.items() if len(ids) != 1]:
            raise Refusal(f"Nothing was added. No payment has the id {', '.join(unknown[:10])}.")
        ids = [pk for (pk,) in found.values()]
        added = changes.add_payments(case, ids, actor=request.user)
        messages.success(request, f"{counted(added, 'payment is', 'payments are')} added.")
    return redirect("case", case.pk)


@page(REVIEWERS, "POST")
def attach(request: SignedInRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(Case, pk=case_id)
    if not (upload := request.FILES.get("file")):
        raise Refusal(f"Choose a file of up to {files.LARGEST_MB} MB.")
    files.attach_file(case, upload, actor=request.user)
    return redirect("case", case.pk)


@page(PEOPLE)
def download(request: SignedInRequest, file_id: int) -> HttpResponseBase:
    file = get_object_or_404(Attachment, pk=file_id)
    files.record_download(file, actor=request.user)
    # Never its own type, so that no browser shows or runs it.
    return attachment(file.name, "application/octet-stream", iter([bytes(file.content)]))


@page(REVIEWERS, "POST")
def remove_file(request: SignedInRequest, file_id: int) -> HttpResponse:
    file = get_object_or_404(Attachment.objects.defer("content"), pk=file_id)
    files.remove_file(file, actor=request.user)
    return redirect("case", file.case_id)
