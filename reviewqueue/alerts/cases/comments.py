"""Comments on a case, and the colleagues whom they name."""

import re

from django.db import transaction
from django.db.models import QuerySet

from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.alerts.cases.changes import record_change
from reviewqueue.alerts.cases.models import Case, Comment, Mention
from reviewqueue.alerts.free_text import safe_to_store

_MENTION = re.compile(r"(?<![^\s(])@([\w.@+-]*\w)")


def people() -> QuerySet[User]:
    return User.objects.filter(role__in=PEOPLE, is_active=True).order_by("username")


@transaction.atomic
def add_comment(case: Case, text: str, *, actor: User) -> list[str]:
    """Returns the names after an @ that are nobody's."""
    comment = Comment.objects.create(case=case, text=safe_to_store(text), author=actor)
    names = dict.fromkeys(each.casefold() for each in _MENTION.findall(comment.text))
    named = {each.username.casefold(): each for each in people()} if names else {}
    Mention.objects.bulk_create(
        Mention(case=case, user=named[name], by=actor)
        for name in names
        if named.get(name) not in (None, actor)
    )
    record_change(case, "case.commented", actor, comment=comment.pk)
    return [name for name in names if name not in named]


def mentions_of(user: User) -> list[Mention]:
    """The latest on each case."""
    theirs = Mention.objects.filter(user=user).select_related("case", "by").order_by("pk")
    return list({each.case_id: each for each in theirs}.values())


def mark_read(case: Case, user: User) -> None:
    # Read first, so that a page takes no write lock for nothing.
    if (theirs := Mention.objects.filter(case=case, user=user)).exists():
        theirs.delete()
