from abc import abstractmethod
from typing import Any

from django.core.management.base import CommandParser

from reviewqueue.accounts.models import User
from reviewqueue.accounts.users import find_user
from reviewqueue.cli.base import ProductCommand


class UserCommand(ProductCommand):
    """A command that acts on one existing user and prints one line."""

    @abstractmethod
    def answer(self, user: User) -> str: ...

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")

    def run(self, **options: Any) -> None:
        self.stdout.write(self.answer(find_user(options["user"])))
