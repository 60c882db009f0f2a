from reviewqueue.accounts.keys import revoke_api_keys
from reviewqueue.accounts.models import User
from reviewqueue.cli.user_command import UserCommand
from reviewqueue.events.log import COMMAND_LINE


class Command(UserCommand):
    help = "End all of a user's API keys."

    def answer(self, user: User) -> str:
        return f"Keys revoked: {revoke_api_keys(user, actor=COMMAND_LINE)}"
