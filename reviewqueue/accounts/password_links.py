"""The one-time links for choosing a password."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from reviewqueue.accounts.credentials import disconnect_provider
from reviewqueue.accounts.keys import token_digest
from reviewqueue.accounts.models import PasswordLink, User
from reviewqueue.accounts.roles import Role
from reviewqueue.accounts.users import set_password
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import record_event

LINK_TIME = timedelta(days=3)
DEAD_LINK = "This link has expired, been used or been replaced. Ask an admin for a new one."


@transaction.atomic
def issue_password_token(user: User, *, actor: str) -> str:
    """It works for three days, or until they set a password, sign in or are given another."""
    if user.role == Role.INTEGRATION:
        raise Refusal("An integration has no password. Give it an API key.")
    if not user.is_active:
        raise Conflict(f"{user.username} is deactivated. Reactivate them first.")
    token = secrets.token_urlsafe(32)
    PasswordLink.objects.update_or_create(
        user=user, defaults={"sha256": token_digest(token), "created_at": timezone.now()}
    )
    record_event("user.link_issued", f"user:{user.pk}", actor=actor, username=user.username)
    return token


def user_for_link(user_id: int, token: str) -> User | None:
    link = _working_links(token).filter(user=user_id).select_related("user").first()
    return link.user if link else None


@transaction.atomic
def use_password_link(user: User, token: str, password: str) -> None:
    """Codes stay on, so that a link alone lets nobody in."""
    if not _working_links(token).filter(user=user).delete()[0]:
        raise Conflict(DEAD_LINK)
    set_password(user, password, actor=user.username)
    # Whoever stole the old password could have connected an account of their own.
    disconnect_provider(user, actor=user.username)


def _working_links(token: str) -> QuerySet[PasswordLink]:
    return PasswordLink.objects.filter(
        sha256=token_digest(token), created_at__gt=timezone.now() - LINK_TIME, user__is_active=True
    ).exclude(user__last_login__gt=F("created_at"))
