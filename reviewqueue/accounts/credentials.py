"""A user's sign-ins, and their second factor and link to the provider, which allauth keeps."""

from collections.abc import Iterator
from contextlib import contextmanager

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.events.log import record_event


def sign_in_methods(user: User) -> dict[str, bool]:
    return {
        "codes": Authenticator.objects.filter(user=user).exists(),
        "provider": SocialAccount.objects.filter(user=user, provider=settings.OIDC_ID).exists(),
    }


def users_with_codes() -> set[int]:
    return set(Authenticator.objects.values_list("user", flat=True))


@contextmanager
def auditing_sign_in_methods(user: User, *, actor: str) -> Iterator[None]:
    """Not one transaction, since the provider may be asked in the midst of it."""
    before = sign_in_methods(user)
    yield
    if (after := sign_in_methods(user)) != before:
        with transaction.atomic():
            record_event(
                "user.ways_in_changed",
                f"user:{user.pk}",
                actor=actor,
                username=user.username,
                **after,
            )


@transaction.atomic
def disconnect_provider(user: User, *, actor: str) -> None:
    with auditing_sign_in_methods(user, actor=actor):
        SocialAccount.objects.filter(user=user).delete()


@transaction.atomic
def turn_codes_off(user: User, *, actor: str) -> None:
    """For someone who has lost their phone, which may itself be signed in."""
    with auditing_sign_in_methods(user, actor=actor):
        if Authenticator.objects.filter(user=user).delete()[0]:
            end_sign_ins(user)


def end_sign_ins(user: User, *, but: str | None = None) -> None:
    """`but` is the key of a session to keep."""
    for each in Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=but):
        if each.get_decoded().get(SESSION_KEY) == str(user.pk):
            each.delete()
