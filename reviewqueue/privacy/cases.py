"""Taking personal data out of cases."""

import re
from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet

from reviewqueue.alerts.cases.models import MAX_TITLE_LENGTH, Attachment, Case, Comment, Item
from reviewqueue.database.selects import among
from reviewqueue.database.writing import update_column
from reviewqueue.privacy.records import ERASED, without
from reviewqueue.transactions.models import Transaction


def cases_with(payment_ids: Collection[int]) -> QuerySet[Case]:
    ids = Transaction.objects.filter(among("pk", payment_ids)).values("external_id")
    items = Item.objects.filter(external_id__in=ids)
    return Case.objects.filter(pk__in=items.values("case"))


def leave_cases(payment_ids: Collection[int], mention: re.Pattern[str]) -> int:
    """Call once these payments are erased. Counts the comments and files.

    Nothing says whom a file is about, so every file of a case that they were in goes.
    """
    theirs = cases_with(payment_ids)
    named = [pk for pk, _ in without(mention, Attachment.objects.values_list("pk", "name"))]
    files = Attachment.objects.filter(case__in=theirs) | Attachment.objects.filter(pk__in=named)
    count, _ = files.delete()
    stored = Item.objects.filter(transaction__isnull=False)
    others = stored.filter(case=OuterRef("pk"), transaction__erased_at=None)
    theirs_alone = theirs.filter(~Exists(others))
    count += erase_comments(Comment.objects.filter(case__in=theirs_alone))
    erase_case_texts(theirs_alone)
    titles = without(mention, Case.objects.values_list("pk", "title"))
    update_column(Case, "title", [(pk, text[:MAX_TITLE_LENGTH]) for pk, text in titles])
    update_column(Case, "summary", without(mention, Case.objects.values_list("pk", "summary")))
    return count


def erase_comments(comments: QuerySet[Comment]) -> int:
    return comments.exclude(text=ERASED).update(text=ERASED)


def erase_case_texts(cases: QuerySet[Case]) -> None:
    cases.exclude(title=ERASED, summary="").update(title=ERASED, summary="")
