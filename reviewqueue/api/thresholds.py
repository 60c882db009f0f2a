"""Routes for judging and setting the threshold."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from reviewqueue.accounts.roles import ADMINS, EVERY_ROLE
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller
from reviewqueue.policy.effects import describe_effect
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import (
    active_policy,
    apply_policy,
    describe_proposal,
    propose_change,
)
from reviewqueue.policy.proposals import Proposal
from reviewqueue.reports.performance import Performance
from scoring.estimates import Estimate, Figures
from scoring.metrics import Confusion

_EXAMPLES = [OpenApiExample("Costs", {"review_cost": "4.50", "fraud_fee": "25"}, request_only=True)]


class MetricsView(APIView):
    roles = EVERY_ROLE

    @extend_schema(
        summary="Precision and recall at a threshold",
        parameters=[requests.MetricsQuery],
        responses={200: replies.MetricsReply} | replies.PROBLEMS,
    )
    def get(self, request: Request) -> Response:
        """For the active version and `score >= threshold`. A payment with no label is unknown."""
        query = requests.MetricsQuery.read(request.query_params)
        figures = Figures(0, Confusion(0, 0, 0, 0), Estimate(), Estimate(), Estimate())
        threshold = query.get("threshold")
        if policy := active_policy():
            threshold = policy.threshold if threshold is None else threshold
            performance = Performance(policy.version, start=query.get("from"), end=query.get("to"))
            figures = performance.at(threshold)
        reply = asdict(figures) | asdict(figures.counts)
        reply |= {
            "model_version": policy.version.name if policy else None,
            "threshold": threshold,
            "unknown": figures.counts.unknown,
        }
        return Response(replies.MetricsReply(reply).data)


class PreviewView(APIView):
    roles = ADMINS

    @extend_schema(
        summary="Try cost inputs",
        request=requests.PolicyRequest,
        responses={200: replies.PreviewReply} | replies.PROBLEMS,
        examples=_EXAMPLES,
    )
    def post(self, request: Request) -> Response:
        """Nothing is stored. What is left out keeps its present value."""
        changes = requests.PolicyRequest.read(request.data)
        del changes["reason"]
        return Response(replies.PreviewReply(_preview(*propose_change(changes))).data)


class PoliciesView(APIView):
    roles = ADMINS

    @extend_schema(
        summary="Apply cost inputs",
        request=requests.PolicyRequest,
        responses={201: replies.PolicyReply} | replies.PROBLEMS,
        examples=_EXAMPLES,
    )
    def post(self, request: Request) -> Response:
        """The new threshold applies to payments scored from now on."""
        changes = requests.PolicyRequest.read(request.data)
        reason = changes.pop("reason")
        present, proposal = propose_change(changes)
        policy = apply_policy(
            proposal, replacing=present, reason=reason, actor=caller(request).username
        )
        reply = _preview(present, proposal) | {
            "id": policy.number,
            "reason": policy.reason,
            "applied_by": policy.applied_by,
            "applied_at": policy.applied_at,
        }
        return Response(replies.PolicyReply(reply).data, 201)


def _preview(present: Policy, proposal: Proposal) -> dict[str, Any]:
    return describe_proposal(proposal) | {
        "proposed": describe_effect(proposal, proposal.threshold),
        "present": describe_effect(proposal, present.threshold),
    }
