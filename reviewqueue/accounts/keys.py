"""API keys. Only their digests are stored."""

import hashlib
import secrets

from django.db import transaction
from django.utils import timezone

from reviewqueue.accounts.models import ApiKey, User
from reviewqueue.events.log import record_event


@transaction.atomic
def create_api_key(user: User, *, actor: str) -> str:
    key = f"rq_{secrets.token_urlsafe(32)}"
    stored = ApiKey.objects.create(user=user, prefix=key[:9], sha256=_digest(key))
    record_event("key.created", f"user:{user.pk}", actor=actor, prefix=stored.prefix)
    return key


@transaction.atomic
def revoke_api_keys(user: User, *, actor: str) -> int:
    revoked = user.keys.filter(revoked_at=None).update(revoked_at=timezone.now())
    record_event("key.revoked", f"user:{user.pk}", actor=actor, count=revoked)
    return revoked


def user_for_key(key: str) -> User | None:
    return User.objects.filter(
        is_active=True, keys__sha256=_digest(key), keys__revoked_at=None
    ).first()


def _digest(key: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
