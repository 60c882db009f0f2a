from django.urls import reverse

from reviewqueue.accounts.models import User
from reviewqueue.accounts.users import password_token
from reviewqueue.cli.server import base_url


def password_link(user: User) -> str:
    return base_url() + reverse("choose_password", args=[user.pk, password_token(user)])
