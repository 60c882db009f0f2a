"""Named queues."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.accounts.users import reviewers
from reviewqueue.alerts.queue import open_by_queue
from reviewqueue.alerts.routing import move_queue_up, remove_queue, save_queue
from reviewqueue.errors import Conflict
from reviewqueue.policy.models import Queue
from reviewqueue.policy.rules.names import Names
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.admin.setting_forms import number_field
from reviewqueue.web.parts.conditions import completions, condition_field, read_back
from reviewqueue.web.stale import require_seen


class QueueForm(forms.Form):
    name = forms.CharField(max_length=40)
    when = condition_field()
    members = forms.ModelMultipleChoiceField(
        reviewers(), required=False, widget=forms.CheckboxSelectMultiple
    )
    hours_allowed = number_field(
        "hours_allowed",
        "Hours allowed",
        "After this an alert is overdue. Blank for the team's own.",
    )


@page(ADMINS, "GET", "POST")
def queues(request: SignedInRequest, queue_id: int | None = None) -> HttpResponse:
    queue, names = get_object_or_404(Queue, pk=queue_id) if queue_id else Queue(), Names()
    stored = _fields_of(queue) if queue.pk else {}
    form = QueueForm(request.POST or None, initial=stored)
    context = read_back(form["when"].value() or "", names)
    if form.is_valid() and (condition := context.get("condition")):
        require_seen(request, stored, "Nothing was saved: someone else has changed this queue.")
        given = form.cleaned_data
        queue.name, queue.hours_allowed = given["name"], given["hours_allowed"]
        try:
            save_queue(queue, condition, given["members"], actor=request.user.username)
        except Conflict as conflict:
            form.add_error("name", str(conflict))
        else:
            messages.success(
                request, "The queue is saved, and the waiting alerts are sorted again."
            )
            return redirect("queues")
    counts = open_by_queue()
    context |= {
        "form": form,
        "edited": queue_id,
        "stored": stored,
        "completions": completions(names),
        "queues": [(x, counts.get(x.pk, 0)) for x in Queue.objects.prefetch_related("members")],
    }
    return render(request, "admin/queues.html", context)


@page(ADMINS, "POST")
def change_queue(request: SignedInRequest, queue_id: int) -> HttpResponse:
    change = remove_queue if "remove" in request.POST else move_queue_up
    change(get_object_or_404(Queue, pk=queue_id), actor=request.user.username)
    return redirect("queues")


def _fields_of(queue: Queue) -> dict[str, object]:
    members = sorted(queue.members.values_list("pk", flat=True))
    return {
        "name": queue.name,
        "when": queue.when,
        "members": members,
        "hours_allowed": queue.hours_allowed,
    }
