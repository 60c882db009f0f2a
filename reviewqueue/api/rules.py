"""Routes for rules."""

from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import OpenApiExample, OpenApiResponse, extend_schema
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from reviewqueue.accounts.roles import ADMINS, PEOPLE
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller
from reviewqueue.errors import BadRow
from reviewqueue.policy.models import MAX_RULE_NAME_LENGTH, Action, Rule, in_force
from reviewqueue.policy.rules.changes import add_rule, end_rule
from reviewqueue.policy.rules.grammar import RuleError
from reviewqueue.policy.rules.parsing import Condition, parse_rule
from reviewqueue.policy.rules.wording import as_words
from reviewqueue.reports.rules.actions import replaced_by
from reviewqueue.reports.rules.backtest import backtest, require_narrow
from reviewqueue.reports.rules.results import RuleResult, results_of
from reviewqueue.transactions.models import Transaction
from scoring.decisions.changes import Change

_EXAMPLE = {"name": "Card testing", "when": "count(device, 1h) >= 5", "action": "block"}
_EXAMPLES = [OpenApiExample("A velocity rule", _EXAMPLE, request_only=True)]


class RuleRequest(requests.Strict):
    name = fields.CharField(max_length=MAX_RULE_NAME_LENGTH)
    when = fields.CharField(trim_whitespace=False, help_text="A condition in the rule language.")
    action = fields.ChoiceField(Action.choices)
    shadow = fields.BooleanField(default=False, help_text="Record its matches, and change nothing.")
    expires_at = requests.ExpiryField(default=None, allow_null=True)
    insist = fields.BooleanField(
        default=False, help_text="Add it even if it would block over a tenth of recent payments."
    )


class DraftRequest(RuleRequest):
    name = fields.CharField(
        max_length=MAX_RULE_NAME_LENGTH,
        required=False,
        help_text="It is priced in place of a live rule with this name.",
    )


class ChangeReply(replies.Reply):
    matches = fields.IntegerField()
    changed = fields.IntegerField(help_text="The matches whose decision it changes.")
    frauds = replies.CountEstimateReply(
        help_text="Those that only it stops, or if it allows, that it lets through."
    )
    fraud_loss = replies.MoneyEstimateReply(help_text="What those frauds would lose.")
    good_payments = replies.CountEstimateReply(help_text="The good ones among the changed.")
    net_saving = replies.MoneyEstimateReply()


class ResultsReply(ChangeReply):
    since = fields.DateTimeField()
    has_stopped_paying = fields.BooleanField()


class RuleReply(replies.Reply):
    id = fields.IntegerField()
    name = fields.CharField()
    when = fields.CharField()
    in_words = fields.CharField()
    action = fields.ChoiceField(Action.choices)
    shadow = fields.BooleanField()
    owner = fields.CharField()
    created_at = fields.DateTimeField()
    expires_at = fields.DateTimeField(allow_null=True)
    last_28_days = ResultsReply(allow_null=True)


class RuleListReply(replies.Reply):
    results = RuleReply(many=True)


class BacktestReply(ChangeReply):
    in_words = fields.CharField()
    since = fields.DateTimeField(allow_null=True)
    until = fields.DateTimeField(allow_null=True)
    payments = fields.IntegerField()
    priced = fields.IntegerField(help_text="Those that the estimates are over.")
    is_at_most = fields.BooleanField(
        help_text="The model was trained on all the matches. They are priced as if it missed them."
    )
    matches_per_day = replies.CountEstimateReply()
    matches_in_hindsight = fields.IntegerField(help_text="With lists as they are today.")
    fraud_share = replies.EstimateReply(help_text="Of the matches.")
    net_saving_per_month = replies.MoneyEstimateReply()
    examples = fields.ListField(child=fields.CharField(), help_text="The latest matches' ids.")


class RulesView(APIView):
    roles = PEOPLE
    roles_to_change = ADMINS

    @extend_schema(
        summary="List the rules in force", responses={200: RuleListReply} | replies.PROBLEMS
    )
    def get(self, request: Request) -> Response:
        rules = list(
            Rule.objects.filter(in_force(timezone.now())).select_related("owner").order_by("pk")
        )
        results = results_of(rules)
        return Response(
            RuleListReply({"results": [_described(x, results.get(x)) for x in rules]}).data
        )

    @extend_schema(
        summary="Add a rule",
        request=RuleRequest,
        responses={201: RuleReply} | replies.PROBLEMS,
        examples=_EXAMPLES,
    )
    def post(self, request: Request) -> Response:
        """It applies to payments scored from now on."""
        given, user = RuleRequest.read(request.data), caller(request)
        condition = _condition(given["when"])
        if given["action"] == Action.BLOCK and not (given["shadow"] or given["insist"]):
            require_narrow(condition.test)
        rule = add_rule(
            given["name"],
            given["action"],
            condition,
            owner=user,
            actor=user.username,
            expires_at=given["expires_at"],
            is_shadow=given["shadow"],
        )
        return Response(RuleReply(_described(rule, None)).data, 201)


class RuleView(APIView):
    roles = ADMINS

    @extend_schema(
        summary="End a rule",
        responses={204: OpenApiResponse(description="It has ended.")} | replies.PROBLEMS,
    )
    def delete(self, request: Request, id: int) -> Response:
        end_rule(get_object_or_404(Rule, pk=id), actor=caller(request).username)
        return Response(status=204)


class BacktestView(APIView):
    roles = ADMINS

    @extend_schema(
        summary="Backtest a rule",
        request=DraftRequest,
        responses={200: BacktestReply} | replies.PROBLEMS,
        examples=_EXAMPLES,
    )
    def post(self, request: Request) -> Response:
        """On the latest 90 days, or about a million payments. Nothing is stored."""
        given = DraftRequest.read(request.data)
        test = _condition(given["when"]).test
        found = backtest(test, given["action"], replaced_by(given.get("name", "")))
        examples = Transaction.objects.filter(pk__in=found.example_ids).order_by("-pk")
        reply = (
            asdict(found)
            | _changed(found.change)
            | {
                "in_words": as_words(test),
                "matches_per_day": asdict(found.matches_per_day),
                "net_saving_per_month": replies.in_money(found.a_month(found.change.net_saving)),
                "examples": examples.values_list("external_id", flat=True),
            }
        )
        return Response(BacktestReply(reply).data)


def _condition(text: str) -> Condition:
    try:
        return parse_rule(text)
    except RuleError as fault:
        message, place = (
            f"At character {fault.start + 1}: {fault}",
            {"start": fault.start, "end": fault.end},
        )
        raise BadRow([{"field": "when", "code": "invalid", "message": message, **place}]) from None


def _changed(change: Change) -> dict[str, Any]:
    return {
        "changed": change.payments,
        "frauds": asdict(change.frauds),
        "fraud_loss": replies.in_money(change.fraud_loss),
        "good_payments": asdict(change.good),
        "net_saving": replies.in_money(change.net_saving),
    }


def _described(rule: Rule, result: RuleResult | None) -> dict[str, Any]:
    return vars(rule) | {
        "when": rule.when,
        "in_words": rule.words,
        "shadow": rule.is_shadow,
        "owner": rule.owner.username,
        "last_28_days": result
        and vars(result)
        | _changed(result.change)
        | {"has_stopped_paying": result.has_stopped_paying},
    }
