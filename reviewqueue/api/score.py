"""The route that sits in a shop's checkout."""

from collections.abc import Sequence

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from reviewqueue.accounts.roles import SENDERS
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller
from reviewqueue.api.bodies import RowParser
from reviewqueue.api.problems import handle_exception
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.pipeline.single_payments import ScoredPayment, score_together
from reviewqueue.pipeline.single_rows import SentRow, SinglePayment, check_single
from reviewqueue.reports.batches import batch_state
from reviewqueue.reports.results import Result, reasons_for, results_for

# A server that puts a list under this key of a request's environment gets the row in it, and a
# blank response. It then checks all that it has gathered, and asks `replies_for` about them.
GATHERED = "reviewqueue.gathered"
# Making one copies all its fields, which takes longer than using it.
_REPLY = replies.ScoreReply()


class ScoreView(APIView):
    roles = SENDERS
    parser_classes = [RowParser]

    @extend_schema(
        summary="Score one payment now",
        parameters=[requests.ScoreQuery],
        request=requests.PaymentRow,
        responses={200: replies.ScoreReply, 202: replies.ScoreReply} | replies.PROBLEMS,
        examples=[OpenApiExample("A payment", requests.EXAMPLE_PAYMENT, request_only=True)],
    )
    def post(self, request: Request) -> HttpResponse:
        """It is stored too, and a retry is safe. 202 if it must wait for a model or a rate."""
        query = requests.ScoreQuery.read(request.query_params) if request.query_params else {}
        sent = SentRow(dict(request.data), Mapping(**query), caller(request).username)
        if GATHERED not in request.META:
            return replies_for([check_single(sent)])[0]
        request.META[GATHERED].append(sent)
        return HttpResponse()


def replies_for(sent: Sequence[SinglePayment]) -> list[HttpResponse]:
    scored = score_together(sent)
    payments = {x.payment.pk: x.payment for x in scored if isinstance(x, ScoredPayment)}
    results = dict(zip(payments, results_for(list(payments.values())), strict=True))
    return [
        _reply(each, results[each.payment.pk])
        if isinstance(each, ScoredPayment)
        else handle_exception(each, None)
        for each in scored
    ]


def _reply(scored: ScoredPayment, result: Result) -> HttpResponse:
    batch, reasons, is_waiting = scored.payment.batch, scored.reasons, result.decision == "pending"
    reply = replies.describe_result(result) | {
        "reasons": reasons_for(result, keep=False) if result.alert or reasons is None else reasons,
        "waiting_for": batch_state(batch).waiting_for if is_waiting else None,
        "missing_inputs": batch.missing_inputs,
        "changed_inputs": batch.changed_inputs,
    }
    content = JSONRenderer().render(_REPLY.to_representation(reply))
    return HttpResponse(content, JSONRenderer.media_type, 202 if is_waiting else 200)
