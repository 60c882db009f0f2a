"""The route that erases one customer."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller
from reviewqueue.privacy.customers import Person, erase_person, person_types
from reviewqueue.transactions.models import MAX_ENTITY_LENGTH


class ErasureRequest(requests.Strict):
    by = serializers.CharField(
        default="customer", help_text="An entity type that names one person, such as email."
    )
    value = serializers.CharField(max_length=MAX_ENTITY_LENGTH)

    def validate_by(self, name: str) -> str:
        return serializers.ChoiceField(list(person_types())).to_internal_value(name)


class ErasureReply(replies.Reply):
    payments = serializers.IntegerField()
    rejected_rows = serializers.IntegerField()
    notes = serializers.IntegerField()
    rules = serializers.IntegerField()


class ErasuresView(APIView):
    roles = ADMINS

    @extend_schema(
        summary="Erase one customer's personal data",
        request=ErasureRequest,
        responses={200: ErasureReply} | replies.PROBLEMS,
    )
    def post(self, request: Request) -> Response:
        """This cannot be undone, and is safe to repeat. 409 while a payment waits to be scored."""
        given = ErasureRequest.read(request.data)
        person = Person.named(given["by"], given["value"])
        return Response(ErasureReply(erase_person(person, actor=caller(request).username)).data)
