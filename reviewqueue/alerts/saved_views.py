"""An analyst's named filters on the queue."""

from urllib.parse import parse_qsl, urlencode

from django.db.models import QuerySet

from reviewqueue.accounts.models import User
from reviewqueue.alerts.models import SavedView
from reviewqueue.transactions.cards import mask_card_numbers


def views_of(owner: User) -> QuerySet[SavedView]:
    return SavedView.objects.filter(owner=owner).order_by("name")


def keep_view(owner: User, name: str, query: str) -> None:
    masked = urlencode([(key, mask_card_numbers(value)) for key, value in parse_qsl(query)])
    SavedView.objects.update_or_create(
        owner=owner, name=mask_card_numbers(name), defaults={"query": masked}
    )


def delete_view(owner: User, query: str) -> None:
    views_of(owner).filter(query=query).delete()
