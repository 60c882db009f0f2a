from django.urls import reverse

from reviewqueue.accounts.models import User
from reviewqueue.accounts.password_links import issue_password_token
from reviewqueue.addresses import base_url
from reviewqueue.events.log import COMMAND_LINE


def password_link(user: User) -> str:
    token = issue_password_token(user, actor=COMMAND_LINE)
    return base_url() + reverse("choose_password", args=[user.pk, token])
