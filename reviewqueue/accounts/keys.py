"""API keys. Only their digests are stored."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from reviewqueue.accounts.models import ApiKey, User
from reviewqueue.events.log import record_event, record_events


@transaction.atomic
def create_api_key(user: User, *, actor: str) -> str:
    key = f"rq_{secrets.token_urlsafe(32)}"
    stored = ApiKey.objects.create(user=user, prefix=key[:9], sha256=_digest(key))
    record_event("key.created", f"user:{user.pk}", actor=actor, prefix=stored.prefix)
    return key


@transaction.atomic
def revoke_api_keys(user: User, *, only: ApiKey | None = None, actor: str) -> int:
    working = user.keys.filter(revoked_at=None, **({"pk": only.pk} if only else {}))
    prefixes = list(working.values_list("prefix", flat=True))
    working.update(revoked_at=timezone.now())
    record_events(
        "key.revoked", [(f"user:{user.pk}", {"prefix": each}) for each in prefixes], actor=actor
    )
    return len(prefixes)


def user_for_key(key: str) -> User | None:
    working = ApiKey.objects.filter(sha256=_digest(key), revoked_at=None, user__is_active=True)
    stored, now = working.select_related("user").first(), timezone.now()
    # Not on every call, or each read would become a write.
    if stored and (
        stored.last_used_at is None or now - stored.last_used_at > timedelta(minutes=10)
    ):
        working.update(last_used_at=now)
    return stored.user if stored else None


def _digest(key: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
