from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.accounts.roles import Role
from reviewqueue.accounts.users import create_user
from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.links import password_link
from reviewqueue.events.log import COMMAND_LINE


class Command(ProductCommand):
    help = "Add a user, and print a link to set their password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)

    def run(self, **options: Any) -> None:
        user = create_user(options["name"], options["role"], actor=COMMAND_LINE)
        if user.role == Role.INTEGRATION:
            self.stdout.write(f"Created. It cannot sign in: run `create_api_key {user.username}`.")
        else:
            self.stdout.write(
                f"Created. Set the password within three days at {password_link(user)}"
            )
