"""Routes for reading in bulk: the feed of decisions, and exports."""

from typing import Any

from django.http import Http404, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from reviewqueue.accounts.roles import EVERY_ROLE, SENDERS
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller
from reviewqueue.events.messages import envelope, read_feed
from reviewqueue.reports.exports import EXPORTS, MEDIA_TYPES, download


class EventsView(APIView):
    roles = EVERY_ROLE

    @extend_schema(
        summary="Read the feed that webhooks push",
        parameters=[requests.EventQuery],
        responses={200: replies.EventListReply} | replies.PROBLEMS,
    )
    def get(self, request: Request) -> Response:
        """In commit order, so following `cursor` skips nothing."""
        query = requests.EventQuery.read(request.query_params)
        page = read_feed(after=query["after"], most=query["limit"])
        onward = replace_query_param(request.build_absolute_uri(), "after", page.cursor)
        # Not through its serializer, so that each event is just what its webhook carried.
        results = list(map(envelope, page.messages))
        told = [each["data"]["id"] for each in results if each["data"].get("verdict")]
        alerts = Alert.objects.filter(transaction__external_id__in=told)
        note_verdicts_seen(caller(request), alerts.values_list("pk", flat=True))
        return Response(
            {
                "results": results,
                "cursor": str(page.cursor),
                "next": onward if page.has_more else None,
            }
        )


class ExportView(APIView):
    roles = SENDERS

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """`format` chooses, whatever the caller says that it accepts."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(
        summary="Export scores, alerts, labels or the audit log",
        parameters=[
            requests.ExportQuery,
            OpenApiParameter("kind", location=OpenApiParameter.PATH, enum=list(EXPORTS)),
        ],
        responses={
            (200, each.partition(";")[0]): OpenApiTypes.BINARY for each in MEDIA_TYPES.values()
        }
        | replies.PROBLEMS,
    )
    def get(self, request: Request, kind: str) -> StreamingHttpResponse:
        """The audit log is for admins only."""
        if kind not in EXPORTS:
            raise Http404(f"The exports are {', '.join(EXPORTS)}.")
        if kind == "audit" and not caller(request).is_admin:
            raise PermissionDenied("The audit log needs an admin's key.")
        format = requests.ExportQuery.read(request.query_params)["format"]
        note_verdicts_seen(caller(request))
        return download(kind, format, actor=caller(request).username)
