"""Changing what a user may do."""

from reviewqueue.accounts.credentials import disconnect_provider, turn_codes_off
from reviewqueue.accounts.keys import revoke_api_keys
from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import Role
from reviewqueue.accounts.users import replace_password
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event


def change_role(user: User, role: str, *, actor: str) -> None:
    with pipeline_transaction():
        user.role = role
        if role == Role.INTEGRATION:
            _revoke_access(user, actor)
        user.save(update_fields=["role"])
        _require_an_admin(user, actor)
        record_event(
            "user.role_changed", f"user:{user.pk}", actor=actor, username=user.username, role=role
        )


def set_active(user: User, is_active: bool, *, actor: str) -> None:
    """Deactivating ends their password, sign-ins and keys. Reactivating revives none."""
    with pipeline_transaction():
        user.is_active = is_active
        if not is_active:
            _revoke_access(user, actor)
            revoke_api_keys(user, actor=actor)
        user.save(update_fields=["is_active"])
        _require_an_admin(user, actor)
        action = "user.reactivated" if is_active else "user.deactivated"
        record_event(action, f"user:{user.pk}", actor=actor, username=user.username)


def _revoke_access(user: User, actor: str) -> None:
    replace_password(user, None)
    turn_codes_off(user, actor=actor)
    disconnect_provider(user, actor=actor)


def _require_an_admin(changed: User, actor: str) -> None:
    """An admin who gives up their own place must leave one who has been able to sign in."""
    admins = User.objects.filter(role=Role.ADMIN, is_active=True)
    if changed.username == actor:
        admins = admins.filter(last_login__isnull=False)
    if not admins.exists():
        raise Conflict("That would leave no admin who has signed in. Make someone else one first.")
