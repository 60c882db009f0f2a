"""Refusals. Each message is written for the person who asked, and each entrance presents it."""


class Refusal(Exception):
    """The request is understood and cannot be carried out as it stands."""

    http_status = 422


class BadRow(Refusal):
    """With a `field`, `code` and `message` for each fault."""

    def __init__(self, errors: list[dict[str, object]]) -> None:
        super().__init__(" ".join(f"{each['field']}: {each['message']}" for each in errors))
        self.errors = errors


class Unreadable(Refusal):
    http_status = 400


class Conflict(Refusal):
    http_status = 409


class TooLarge(Refusal):
    http_status = 413


class Busy(Refusal):
    http_status = 503


def describe_os_error(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}." if error.filename else str(error)
