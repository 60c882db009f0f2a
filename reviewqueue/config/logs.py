"""Log lines that hold no keys, card numbers or attributes."""

import json
import logging
import re
import sys
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

from django.db import OperationalError
from redis.exceptions import ConnectionError as BrokerError

from reviewqueue.transactions.cards import mask_card_numbers

_SECRETS = re.compile(r"(\brq_|\bwhsec_|/setup/|/password/|://[^/:\s]*:(?=[^/\s]*@))[^\s@]+")
# These speak of the machine. Any other may quote the value that it choked on.
_SAFE_TO_QUOTE = (OperationalError, BrokerError, OSError, MemoryError)


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return " ".join(self.parts(record).values())

    def parts(self, record: logging.LogRecord) -> dict[str, str]:
        parts = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _scrubbed(_message(record)),
        }
        if record.exc_info and (error := record.exc_info[1]):
            parts["exception"] = "".join(map(_traceback, filter(None, (error.__cause__, error))))
        return parts


class JsonFormatter(PlainFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps({name: each.strip() for name, each in self.parts(record).items()})


def log_uncaught_errors() -> None:
    """Python would print them whole."""

    def log(kind: Any, error: Any, trace: Any) -> None:
        if kind is not SystemExit:
            logging.getLogger(__name__).error("Uncaught error.", exc_info=(kind, error, trace))

    sys.excepthook = log
    threading.excepthook = lambda each: log(each.exc_type, each.exc_value, each.exc_traceback)
    logging.captureWarnings(True)


def _traceback(error: BaseException) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"\nTraceback:\n{frames}{_scrubbed(_described(error))}"


def _message(record: logging.LogRecord) -> str:
    def safe(value: Any) -> Any:
        return _described(value) if isinstance(value, BaseException) else value

    if record.args and isinstance(record.args, tuple):
        return str(record.msg) % tuple(map(safe, record.args))
    # Celery gives a task's error as text.
    if isinstance(record.args, dict) and "exc" in record.args:
        return str(record.msg) % (record.args | {"exc": "an error"})
    return record.getMessage()


def _described(error: BaseException) -> str:
    name = type(error).__name__
    is_safe = isinstance(error, _SAFE_TO_QUOTE) or name in (
        "OperationalError",
        "Refusal",
        "Conflict",
    )
    return f"{name}: {str(error).partition(chr(10))[0]}" if is_safe else name


def _scrubbed(text: str) -> str:
    return mask_card_numbers(_SECRETS.sub(r"\1…", text))
