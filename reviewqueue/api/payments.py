"""Routes for sending payments and labels, and reading what became of them."""

from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from reviewqueue.accounts.roles import EVERY_ROLE, SENDERS
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller
from reviewqueue.api.bodies import read_table
from reviewqueue.pipeline.ingest import ingest
from reviewqueue.pipeline.outcomes import record_outcomes
from reviewqueue.reports.batches import describe_batch
from reviewqueue.reports.results import results_for
from reviewqueue.transactions.models import Batch, Transaction
from reviewqueue.transactions.reading.layouts import header_names, label_header_names
from reviewqueue.transactions.reading.table import UNSTORABLE

_EXAMPLE = {
    "id": "tx-1001",
    "occurred_at": "2026-03-01T12:00:00Z",
    "amount": "129.90",
    "currency": "USD",
    "customer": "c-17",
    "attributes": {"country": "DE", "channel": "web"},
}


class BatchesView(APIView):
    roles = SENDERS

    @extend_schema(
        summary="Send payments",
        parameters=[requests.BatchQuery],
        request={"application/json": requests.BatchRequest, "text/csv": OpenApiTypes.STR},
        responses={202: replies.BatchReply} | replies.PROBLEMS,
        examples=[OpenApiExample("One payment", {"transactions": [_EXAMPLE]}, request_only=True)],
    )
    def post(self, request: Request) -> Response:
        """Good rows are stored before the reply is sent. Each bad row is named in `errors`."""
        is_history = requests.BatchQuery.read(request.query_params)["history"]
        table = read_table(request, json_key="transactions", known_names=header_names({}))
        batch = ingest(table, name="API", is_history=is_history, actor=caller(request).username)
        location = {"Location": f"{request.path}/{batch.pk}"}
        return Response(replies.BatchReply(describe_batch(batch)).data, 202, headers=location)


class BatchView(APIView):
    roles = EVERY_ROLE

    @extend_schema(summary="Follow a batch", responses={200: replies.BatchReply} | replies.PROBLEMS)
    def get(self, request: Request, id: int) -> Response:
        return Response(replies.BatchReply(describe_batch(get_object_or_404(Batch, pk=id))).data)


class TransactionView(APIView):
    roles = EVERY_ROLE

    @extend_schema(
        summary="Read a payment's score and decision",
        responses={200: replies.TransactionReply} | replies.PROBLEMS,
    )
    def get(self, request: Request, id: str) -> Response:
        found = Transaction.objects.select_related("batch").filter(external_id=id)
        if UNSTORABLE.search(id) or not (payments := list(found)):
            raise Http404("No payment has this id.")
        (result,) = results_for(payments)
        return Response(replies.TransactionReply(replies.describe_result(result)).data)


class LabelsView(APIView):
    roles = SENDERS

    @extend_schema(
        summary="Send late outcomes",
        request={"application/json": requests.LabelsRequest, "text/csv": OpenApiTypes.STR},
        responses={200: replies.LabelsReply} | replies.PROBLEMS,
    )
    def post(self, request: Request) -> Response:
        """A label may arrive before its payment. A null label retracts."""
        table = read_table(request, json_key="labels", known_names=label_header_names())
        counts = record_outcomes(table, actor=caller(request).username)
        return Response(replies.LabelsReply(counts).data)
