from reviewqueue.accounts.keys import create_api_key
from reviewqueue.accounts.models import User
from reviewqueue.cli.user_command import UserCommand
from reviewqueue.events.log import COMMAND_LINE


class Command(UserCommand):
    help = "Print a new API key, which has the user's role. It cannot be shown again."

    def answer(self, user: User) -> str:
        return create_api_key(user, actor=COMMAND_LINE)
