from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.accounts.credentials import sign_in_methods, turn_codes_off
from reviewqueue.accounts.users import find_user
from reviewqueue.cli.base import ProductCommand
from reviewqueue.cli.links import password_link
from reviewqueue.events.log import COMMAND_LINE


class Command(ProductCommand):
    help = "Print a new link to set a user's password. Any earlier link stops working."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")
        parser.add_argument(
            "--codes-off", action="store_true", help="turn their codes off too, for a lost phone"
        )

    def run(self, **options: Any) -> None:
        user = find_user(options["user"])
        link, present = password_link(user), sign_in_methods(user)
        if options["codes_off"]:
            turn_codes_off(user, actor=COMMAND_LINE)
            self.stdout.write("Their codes are off.")
        elif present["codes"]:
            self.stdout.write("Their codes stay on. If they have lost the phone, add --codes-off.")
        if present["provider"]:
            self.stdout.write("Using the link disconnects their single sign-on.")
        self.stdout.write(f"Set the password within three days at {link}")
