"""Users, their passwords, and the one-time token that makes the first admin."""

from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from reviewqueue.accounts.models import PasswordLink, User
from reviewqueue.accounts.roles import REVIEWERS, Role
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import record_event

SETUP_SECONDS = 24 * 60 * 60
_SETUP_SALT = "first-admin"


@transaction.atomic
def create_user(username: str, role: str, *, actor: str, password: str | None = None) -> User:
    user = User(username=username, role=role)
    user.set_password(password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refusal(f"Cannot create {username!r}: {error.messages[0]}") from None
    user.save()
    record_event("user.created", f"user:{user.pk}", actor=actor, username=username, role=role)
    return user


def find_user(username: str) -> User:
    user = User.objects.filter(username__iexact=username).first()
    if user is None:
        raise Refusal(f"There is no user named {username!r}. `create_user` makes one.")
    if not user.is_active:
        raise Refusal(f"{user.username} is deactivated. Reactivate them under Admin, Users.")
    return user


@transaction.atomic
def set_password(user: User, password: str, *, actor: str) -> None:
    replace_password(user, password)
    record_event("user.password_set", f"user:{user.pk}", actor=actor, username=user.username)


def replace_password(user: User, password: str | None) -> None:
    """This ends their link, and their sign-ins, which Django ties to the password."""
    PasswordLink.objects.filter(user=user).delete()
    user.set_password(password)
    user.save(update_fields=["password"])


def has_admin() -> bool:
    return User.objects.filter(role=Role.ADMIN).exists()


def setup_token() -> str:
    """A token that works for a day, or until there is an admin."""
    return signing.dumps("", salt=_SETUP_SALT)


def setup_token_is_valid(token: str) -> bool:
    try:
        signing.loads(token, salt=_SETUP_SALT, max_age=SETUP_SECONDS)
    except signing.BadSignature:
        return False
    return not has_admin()


def create_first_admin(username: str, password: str) -> User:
    with pipeline_transaction():
        if has_admin():
            raise Conflict("There is an admin already. Sign in instead.")
        return create_user(username, Role.ADMIN, actor=username, password=password)


def reviewers() -> QuerySet[User]:
    return User.objects.filter(role__in=REVIEWERS, is_active=True).order_by("username")
