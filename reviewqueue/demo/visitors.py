"""The accounts that a visitor to the demo signs in with."""

import secrets
from dataclasses import dataclass

from reviewqueue.accounts.credentials import turn_codes_off
from reviewqueue.accounts.keys import create_api_key, revoke_api_keys
from reviewqueue.accounts.models import User
from reviewqueue.accounts.roles import Role
from reviewqueue.accounts.users import create_user, set_password

DEMO = "the demo"
PEOPLE = (Role.ADMIN, Role.ANALYST, Role.VIEWER)


@dataclass(frozen=True)
class Credentials:
    password: str
    api_key: str


def admit_visitors() -> Credentials:
    """A user named for each role, with a password and an admin key that are new on each start."""
    password = secrets.token_hex(8)
    users = {
        role: User.objects.filter(username=role).first()
        or create_user(role.value, role, actor=DEMO)
        for role in PEOPLE
    }
    for user in users.values():
        set_password(user, password, actor=DEMO)
        turn_codes_off(user, actor=DEMO)
    revoke_api_keys(users[Role.ADMIN], actor=DEMO)
    return Credentials(password, create_api_key(users[Role.ADMIN], actor=DEMO))
