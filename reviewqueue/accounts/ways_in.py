"""A user's second factor and their link to the provider, which django-allauth keeps."""

from collections.abc import Iterator
from contextlib import contextmanager

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.db import transaction

from reviewqueue.accounts.models import User
from reviewqueue.events.log import record_event


def ways_in(user: User) -> dict[str, bool]:
    return {
        "codes": Authenticator.objects.filter(user=user).exists(),
        "provider": SocialAccount.objects.filter(user=user, provider=settings.OIDC_ID).exists(),
    }


@contextmanager
def recorded_ways_in(user: User) -> Iterator[None]:
    """Not one transaction, since the provider is asked in the midst of it."""
    before = ways_in(user)
    yield
    if (after := ways_in(user)) != before:
        with transaction.atomic():
            record_event("user.ways_in_changed", f"user:{user.pk}", actor=user.username, **after)


def disconnect_provider(user: User) -> None:
    with recorded_ways_in(user):
        SocialAccount.objects.filter(user=user).delete()


def end_other_ways_in(user: User) -> None:
    """Call wherever a password is replaced or ended."""
    for model in (Authenticator, SocialAccount):
        model.objects.filter(user=user).delete()
