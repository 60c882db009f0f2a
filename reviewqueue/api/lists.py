"""Routes for the lists that rules test."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.api import replies, requests
from reviewqueue.api.access import caller
from reviewqueue.policy.models import MAX_ENTRY_REASON, MAX_RULE_NAME_LENGTH, NamedList
from reviewqueue.policy.rules import lists


class ListRequest(requests.Strict):
    name = fields.CharField(max_length=MAX_RULE_NAME_LENGTH)
    entity = fields.CharField(
        default="", allow_blank=True, help_text="Left out, it holds plain text."
    )


class EntriesRequest(requests.Strict):
    add = fields.ListField(child=fields.CharField(), default=list, max_length=lists.MOST_AT_ONCE)
    remove = fields.ListField(child=fields.CharField(), default=list, max_length=lists.MOST_AT_ONCE)
    reason = fields.CharField(max_length=MAX_ENTRY_REASON, default="", allow_blank=True)
    expires_at = requests.ExpiryField(default=None, allow_null=True)


class NamedListReply(replies.Reply):
    id = fields.IntegerField()
    name = fields.CharField()
    entity = fields.CharField()
    size = fields.IntegerField(default=0, help_text="Its entries that are in force.")


class NamedListsReply(replies.Reply):
    results = NamedListReply(many=True)


class EntriesReply(replies.Reply):
    added = fields.IntegerField()
    already_listed = fields.IntegerField()
    removed = fields.IntegerField()
    refused = fields.DictField(
        child=fields.CharField(), help_text="By place in `add`, from 1, why."
    )


class ListsView(APIView):
    roles = ADMINS

    @extend_schema(summary="List the lists", responses={200: NamedListsReply} | replies.PROBLEMS)
    def get(self, request: Request) -> Response:
        return Response(NamedListsReply({"results": lists.lists_with_sizes()}).data)

    @extend_schema(
        summary="Add a list",
        request=ListRequest,
        responses={201: NamedListReply} | replies.PROBLEMS,
    )
    def post(self, request: Request) -> Response:
        added = lists.add_list(**ListRequest.read(request.data), actor=caller(request).username)
        return Response(NamedListReply(added).data, 201)


class EntriesView(APIView):
    roles = ADMINS

    @extend_schema(
        summary="Add and remove entries",
        request=EntriesRequest,
        responses={200: EntriesReply} | replies.PROBLEMS,
    )
    def post(self, request: Request, id: int) -> Response:
        """Those in `remove` go first. Sending it again is safe."""
        named, actor = get_object_or_404(NamedList, pk=id), caller(request).username
        given = EntriesRequest.read(request.data)
        removed = lists.remove_entries(named, given["remove"], actor=actor)
        entries = [lists.NewEntry(x, given["reason"], given["expires_at"]) for x in given["add"]]
        added = lists.add_entries(named, entries, actor=actor)
        return Response(
            EntriesReply(added._asdict() | {"removed": removed, "refused": added.errors}).data
        )
