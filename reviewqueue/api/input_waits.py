"""The route for scoring a batch that waits because it lacks a model's inputs."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.api import replies
from reviewqueue.api.access import caller
from reviewqueue.pipeline.input_faults import score_anyway
from reviewqueue.reports.batches import describe_batch
from reviewqueue.transactions.models import Batch


class ScoreAnywayView(APIView):
    roles = ADMINS

    @extend_schema(
        summary="Score a waiting batch anyway",
        request=None,
        responses={202: replies.BatchReply} | replies.PROBLEMS,
    )
    def post(self, request: Request, id: int) -> Response:
        """Without the inputs that it lacks, so fraud may pass. 409 unless it waited for them."""
        batch = get_object_or_404(Batch, pk=id)
        score_anyway(batch, actor=caller(request).username)
        return Response(replies.BatchReply(describe_batch(batch)).data, 202)
