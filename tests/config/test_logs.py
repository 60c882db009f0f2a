import json
import logging

import pytest
from django.db import OperationalError

from reviewqueue.config.logs import JsonFormatter, PlainFormatter

PRIVATE = ("rq_s3cret", "4111 1111 1111 1111", "hunter2", "t0ken", "Alice")


def record(message, *arguments, error=None):
    exc_info = error and (type(error), error, error.__traceback__)
    return logging.LogRecord("a", logging.ERROR, "", 0, message, arguments, exc_info)


@pytest.mark.parametrize("formatter", [PlainFormatter(), JsonFormatter()])
def test_a_line_holds_no_key_card_or_value(formatter):
    with pytest.raises(ValueError, match="convert") as caught:
        float(PRIVATE[-1])
    message = "rq_s3cret 4111 1111 1111 1111 redis://:hunter2@host /password/1/t0ken: %s"
    line = formatter.format(record(message, caught.value, error=caught.value))
    assert not [each for each in PRIVATE if each in line]
    assert "ValueError" in line
    assert "test_logs.py" in line


def test_json_is_one_line_and_says_what_is_wrong_with_the_machine():
    line = JsonFormatter().format(record("a\nb", error=OperationalError("disk is full")))
    assert "\n" not in line
    assert json.loads(line)["exception"].endswith("OperationalError: disk is full")
