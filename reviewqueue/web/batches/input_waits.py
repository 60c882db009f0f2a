"""Scoring batches that wait because they lack a model's inputs."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.pipeline.input_faults import score_all_anyway, score_anyway
from reviewqueue.transactions.models import Batch
from reviewqueue.web.access import SignedInRequest, page


@page(ADMINS, "POST")
def score(request: SignedInRequest, batch_id: int) -> HttpResponse:
    batch, actor = get_object_or_404(Batch, pk=batch_id), request.user.username
    # The last that the page counted, so that a batch which came since is not let through unseen.
    if (up_to := request.POST.get("up_to", "")).isdecimal():
        count = len(score_all_anyway(up_to=int(up_to), actor=actor))
        messages.success(request, f"Batches now being scored as they are: {count:,}.")
    else:
        score_anyway(batch, actor=actor)
        messages.success(request, "The batch is being scored as it is.")
    return redirect("batch", batch_id)
