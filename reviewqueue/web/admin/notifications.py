"""Choosing what to be told of, and sending a test."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.alerts.models import Topic
from reviewqueue.alerts.review_settings import current_review_settings
from reviewqueue.notifications.models import Notification
from reviewqueue.notifications.sending import addresses, send_test
from reviewqueue.pipeline.settings import change_settings
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.stale import require_seen

SHOWN = 30


@page(ADMINS, "GET", "POST")
def notifications(request: SignedInRequest) -> HttpResponse:
    settings, actor = current_review_settings(), request.user.username
    if "test" in request.POST:
        for each in send_test(request.path, actor=actor):
            if each.sent_at:
                messages.success(request, f"{each.service} accepted the test.")
            else:
                messages.error(
                    request,
                    f"The test did not reach {each.service}. Check its address.",
                )
    elif request.method == "POST":
        stale = "Nothing was saved, because someone changed these after you opened this page."
        require_seen(request, settings.muted_notifications, stale)
        muted = [each for each in Topic.values if each not in request.POST.getlist("topics")]
        change_settings({"muted_notifications": muted}, actor=actor)
        messages.success(request, "Your choices are saved.")
    if request.method == "POST":
        return redirect("notifications")
    context = {
        "services": [str(each.service_name) for each in addresses().values()],
        "topics": Topic.choices,
        "review_settings": settings,
        "latest": Notification.objects.order_by("-pk")[:SHOWN],
    }
    return render(request, "admin/notifications.html", context)
