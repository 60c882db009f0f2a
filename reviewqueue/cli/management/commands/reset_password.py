from reviewqueue.accounts.models import User
from reviewqueue.cli.links import password_link
from reviewqueue.cli.user_command import UserCommand


class Command(UserCommand):
    help = "Print a new link to set a user's password."

    def answer(self, user: User) -> str:
        return f"Set the password within three days at {password_link(user)}"
