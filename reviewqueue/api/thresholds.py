"""Routes for judging and setting the threshold."""

from dataclasses import asdict, fields
from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from reviewqueue.accounts.roles import ADMINS, EVERY_ROLE
from reviewqueue.alerts.clearing import preview_open_alerts
from reviewqueue.analytics.versions import evidence_for
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller
from reviewqueue.errors import Conflict
from reviewqueue.pipeline.own_scores import own_scores_were_refused
from reviewqueue.pipeline.thresholds import change_policy
from reviewqueue.policy.checks import ChecksFailed
from reviewqueue.policy.effects import describe_effect
from reviewqueue.policy.inputs import Inputs, cutoff_of
from reviewqueue.policy.models import FlagBy, Policy
from reviewqueue.policy.policies import (
    active_policy,
    describe_proposal,
    propose_change,
    require_unchanged,
)
from reviewqueue.policy.proposals import Proposal, propose
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.registry.versions import external_version
from reviewqueue.reports.dashboards.savings import Accounts, fraud_loss
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.dashboards.selection import Backtest, Selection
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.metrics import Confusion

_EXAMPLES = [OpenApiExample("Costs", {"review_cost": "4.50", "fraud_fee": "25"}, request_only=True)]
_RATES = ("precision", "recall", "f1", "fraud_rate")


class MetricsView(APIView):
    roles = EVERY_ROLE

    @extend_schema(
        summary="Precision and recall at a threshold",
        parameters=[requests.MetricsQuery],
        responses={200: replies.MetricsReply} | replies.PROBLEMS,
    )
    def get(self, request: Request) -> Response:
        """What was really flagged, or a backtest of `score >= threshold`.

        A live payment counts by the score that it got at the time. The counts are of what is known,
        and the rates also estimate what is not.
        """
        query = requests.MetricsQuery.read(request.query_params)
        counts, loss = Confusion(0, 0, 0, 0), Estimate(missing="No model is active.")
        rates, turned_away = dict.fromkeys(_RATES, loss), Estimate()
        threshold, rule = query.get("threshold"), FlagBy.SCORE.value
        if policy := active_policy():
            scope = Scope(query.get("from"), query.get("to"))
            selection = Selection(scope, backtest := Backtest.of(scope, policy, threshold))
            (counts,) = selection.counts(selection.whole, 1)
            (figures,) = selection.figures(selection.whole, 1)
            rates = {name: getattr(figures, name) for name in _RATES}
            accounts = Accounts(selection)
            loss = fraud_loss(accounts.lost(selection.whole, 1)[0], figures)
            turned_away = turned_away if backtest.is_tried else accounts.turned_away()
            threshold, rule = backtest.cutoff.threshold, rule if backtest.is_tried else policy.rule
        reply = asdict(counts) | {
            **{name: asdict(rate) for name, rate in rates.items()},
            "fraud_loss": replies.in_money(loss),
            "false_declines": asdict(turned_away),
            "model_version": policy.version.name if policy else None,
            "threshold": threshold,
            "rule": rule,
            "unknown": counts.unknown,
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
        return Response(replies.PreviewReply(_preview(*_propose(changes))).data)


class PoliciesView(APIView):
    roles = ADMINS

    @extend_schema(
        summary="Apply cost inputs",
        request=requests.PolicyRequest,
        responses={201: replies.PolicyReply} | replies.PROBLEMS,
        examples=_EXAMPLES,
    )
    def post(self, request: Request) -> Response:
        """The new threshold applies to payments scored from now on. 409 if it fails its checks."""
        changes = requests.PolicyRequest.read(request.data)
        present, proposal = _propose(changes)
        preview = _preview(present, proposal)
        try:
            policy, cleared = change_policy(
                proposal,
                replacing=present,
                reason=changes["reason"],
                clear_open_alerts=changes["clear_open_alerts"],
                actor=caller(request).username,
                insist=changes["insist"],
            )
        except ChecksFailed as refusal:
            raise Conflict(f'{refusal} To apply it anyway, send "insist": true.') from None
        reply = preview | {
            "cleared_alerts": cleared,
            "id": policy.number,
            "reason": policy.reason,
            "applied_by": policy.applied_by,
            "applied_at": policy.applied_at,
        }
        return Response(replies.PolicyReply(reply).data, 201)


def _propose(request: dict[str, Any]) -> tuple[Policy | None, Proposal]:
    inputs = {each.name for each in fields(Inputs)}
    changes = {name: request[name] for name in request.keys() & inputs}
    if active_policy() is None and own_scores_were_refused():
        validation = ValidationSet(evidence_for(external_version()))
        return None, propose(validation, Inputs.of(None).with_changes(changes))
    present, proposal = propose_change(changes)
    require_unchanged(present, request.get("replaces", present.number))
    return present, proposal


def _preview(present: Policy | None, proposal: Proposal) -> dict[str, Any]:
    shortfall = proposal.choice.shortfall
    open_alerts = preview_open_alerts(proposal)
    return describe_proposal(proposal) | {
        "replaces": present.number if present else 0,
        "shortfall": shortfall and {"reason": shortfall.reason, **vars(shortfall.offer)},
        "open_alerts": open_alerts.flagged,
        "open_alerts_below": open_alerts.passing,
        "proposed": describe_effect(proposal, proposal.cutoff),
        "present": describe_effect(proposal, cutoff_of(present) if present else proposal.cutoff),
    }
