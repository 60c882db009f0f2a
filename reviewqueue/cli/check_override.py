"""Taking a model live from a command, although it fails its checks."""

from django.core.management.base import CommandParser

from reviewqueue.errors import Refusal
from reviewqueue.policy.checks import ChecksFailed
from reviewqueue.registry.models import ModelVersion


def add_insist_argument(parser: CommandParser) -> None:
    parser.add_argument(
        "--insist", action="store_true", help="activate it even if it fails its checks"
    )


def with_way_to_insist(refusal: ChecksFailed, version: ModelVersion) -> Refusal:
    return Refusal(f"{refusal} To use it anyway, run `activate_model {version.name} --insist`.")
