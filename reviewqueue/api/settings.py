"""The route for the business settings."""

from typing import Any

from drf_spectacular.utils import OpenApiExample, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.alerts.models import Fallback
from reviewqueue.api import replies
from reviewqueue.api.access import caller
from reviewqueue.api.bodies import TypedJSONParser
from reviewqueue.errors import Conflict
from reviewqueue.pipeline.setting_rules import RULES, Number, column_of
from reviewqueue.pipeline.settings import Unconfirmed, change_settings, present_settings

_EXAMPLE = {"expire_after_hours": 72, "when_expired": "approve"}


class DeclaredEntityType(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="Such as loyalty_card.")
    attribute = serializers.CharField(required=False, help_text="By default, its name.")
    names_person = serializers.BooleanField(default=False, help_text="Erasures can go by it.")


def _field(name: str, **options: Any) -> "serializers.Field[Any, Any, Any, Any]":
    """Describes a setting for OpenAPI. `change_settings` is what checks it."""
    rule, column = RULES[name], column_of(name)
    if isinstance(rule, Number):
        options.update(min_value=rule.least, max_value=rule.most)
        return (serializers.IntegerField if rule.is_whole else serializers.FloatField)(**options)
    if name == "entity_types":
        return serializers.ListField(child=DeclaredEntityType(), **options)
    if column.choices:
        return serializers.ChoiceField(Fallback.choices, **options)
    match column.get_default():
        case bool():
            return serializers.BooleanField(**options)
        case dict():
            return serializers.DictField(child=serializers.BooleanField(), **options)
        case list():
            return serializers.ListField(child=serializers.CharField(), **options)
    return serializers.CharField(**options)


class SettingsReply(replies.Reply):
    def get_fields(self) -> Any:
        return {name: _field(name, allow_null=column_of(name).null) for name in RULES}


class SettingsRequest(serializers.Serializer[Any]):
    confirm = serializers.BooleanField(
        default=False,
        help_text="Agree to what the change would expire, erase or take from the model.",
    )

    def get_fields(self) -> Any:
        return {name: _field(name, allow_null=True) for name in RULES} | super().get_fields()


class SettingsView(APIView):
    roles = ADMINS
    parser_classes = [TypedJSONParser]

    @extend_schema(summary="Read the settings", responses={200: SettingsReply} | replies.PROBLEMS)
    def get(self, request: Request) -> Response:
        return Response(SettingsReply(present_settings()).data)

    @extend_schema(
        summary="Change settings",
        request=SettingsRequest,
        responses={200: SettingsReply} | replies.PROBLEMS,
        examples=[OpenApiExample("Expiry", _EXAMPLE, request_only=True)],
    )
    def patch(self, request: Request) -> Response:
        """All or nothing. What is left out stays, and a list or an object is replaced whole.

        `null` clears a setting, or restores its default if it cannot be empty. A change that would
        decide or erase something at once, or remove an entity type that the active model reads,
        gets 409, unless `confirm` is true.
        """
        wanted = dict(request.data)
        if not isinstance(confirmed := wanted.pop("confirm", False), bool):
            raise serializers.ValidationError({"confirm": ["Must be true or false."]})
        try:
            change_settings(wanted, actor=caller(request).username, is_agreed=lambda _: confirmed)
        except Unconfirmed as refusal:
            raise Conflict(f'{refusal} To go ahead, send "confirm": true as well.') from None
        return self.get(request)
