"""Routes for working the queue."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from reviewqueue.accounts.roles import EVERY_ROLE, REVIEWERS
from reviewqueue.alerts.claims import alerts_in_full, claim_next_alert
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.queue import Listing
from reviewqueue.alerts.second_reviews import note_verdicts_seen, verdicts_told_of
from reviewqueue.alerts.verdicts import VerdictInput, record_verdict
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller


class AlertsView(APIView):
    roles = EVERY_ROLE

    @extend_schema(
        summary="List open alerts, best first",
        parameters=[requests.AlertQuery],
        responses={200: replies.AlertListReply} | replies.PROBLEMS,
    )
    def get(self, request: Request) -> Response:
        query = requests.AlertQuery.read(request.query_params)
        page = Listing().page(query.get("after"), query["limit"])
        note_verdicts_seen(caller(request), verdicts_told_of(page.alerts))
        cursor = page.next_cursor
        listing = {
            "results": replies.describe_alerts(page.alerts),
            "next": cursor and replace_query_param(request.build_absolute_uri(), "after", cursor),
        }
        return Response(replies.AlertListReply(listing).data)


class NextAlertView(APIView):
    roles = REVIEWERS

    @extend_schema(
        summary="Claim the next alert",
        request=None,
        responses={200: replies.AlertReply, 204: OpenApiResponse(description="None is free.")}
        | replies.PROBLEMS,
    )
    def post(self, request: Request) -> Response:
        """If you hold an alert already, that claim is renewed and returned."""
        alert = claim_next_alert(caller(request))
        return _reply(request, alert) if alert else Response(status=204)


class VerdictView(APIView):
    roles = REVIEWERS

    @extend_schema(
        summary="Give a verdict",
        request=requests.VerdictRequest,
        responses={200: replies.AlertReply} | replies.PROBLEMS,
    )
    def post(self, request: Request, id: int) -> Response:
        """409 if someone else holds the alert or has decided it."""
        alert = get_object_or_404(alerts_in_full(), pk=id)
        given = requests.VerdictRequest.read(request.data)
        verdict_input = VerdictInput(
            given["verdict"], given["reason"], given["note"], tuple(given["block"])
        )
        if alert.verdict:
            # The refusal names it.
            note_verdicts_seen(caller(request), [alert.pk])
        record_verdict(alert, verdict_input, actor=caller(request))
        return _reply(request, alerts_in_full().get(pk=id))


def _reply(request: Request, alert: Alert) -> Response:
    note_verdicts_seen(caller(request), verdicts_told_of([alert]))
    return Response(replies.AlertReply(replies.describe_alerts([alert])[0]).data)
