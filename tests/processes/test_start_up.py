import json
import socket

import pytest
import urllib3

from tests.processes.conftest import free_port


def last_line(result):
    assert "Traceback" not in result.stderr
    (line,) = result.stderr.splitlines()
    return line


def test_another_card_key_is_refused(small):
    small.run("export", "labels")
    result = small.run("export", "labels", expect=1, REVIEWQUEUE_CARD_KEY="k" * 32)
    assert "card key is not the one" in last_line(result)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"REVIEWQUEUE_BROKER_URL": "redis://127.0.0.1:1"}, "REVIEWQUEUE_SECRET_KEY must be set"),
        ({"REVIEWQUEUE_SECRET_KEY": "short"}, "at least 32 characters"),
        ({"REVIEWQUEUE_DATABASE_URL": "mysql://127.0.0.1/x"}, "postgres://"),
        ({"REVIEWQUEUE_DATABASE_URL": "$DATABASE_URL"}, "REVIEWQUEUE_DATABASE_URL must begin"),
        ({"REVIEWQUEUE_CARD_KEY": "$CARD_KEY"}, "REVIEWQUEUE_CARD_KEY needs at least 32"),
    ],
)
def test_a_bad_setting_is_named(small, settings, cause):
    assert cause in last_line(small.run("export", "labels", expect=1, **settings))


def test_a_port_in_use_is_named(small):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = small.run("serve", "--bind", f"127.0.0.1:{taken.getsockname()[1]}", expect=1)
    assert "already in use" in last_line(result)


def test_behind_a_tls_proxy_the_deployment_check_is_clean_and_plain_http_is_served(small):
    small.env["REVIEWQUEUE_PUBLIC_URL"] = "https://fraud.example.com"
    small.run("check", "--deploy", "--fail-level", "WARNING")
    small.start("serve", "--bind", f"127.0.0.1:{(port := free_port())}").printed("(Serving)")
    headers = {"Host": "fraud.example.com"}
    reply = urllib3.request(
        "GET", f"http://127.0.0.1:{port}/sign-in", headers=headers, redirect=False, timeout=60
    )
    assert (reply.status, reply.headers["Strict-Transport-Security"]) == (200, "max-age=31536000")
    assert "Secure" in reply.headers["Set-Cookie"]


def test_an_uncaught_error_is_logged_without_its_text(small):
    result = small.run(
        "shell", "-c", "float('ali' + 'ce')", expect=1, REVIEWQUEUE_LOG_FORMAT="json"
    )
    assert json.loads(result.stderr)["exception"].endswith("ValueError")
    assert "alice" not in result.stderr


def test_no_code_is_imported_from_the_working_folder(small):
    (small.folder / "stripe.py").write_text("raise SystemExit('The wrong stripe')")
    assert "no issues" in small.run("check").stdout


def test_a_command_that_uses_no_model_does_not_import_scikit_learn(small):
    imported = small.run("export", "labels", PYTHONPROFILEIMPORTTIME="1").stderr
    assert " pandas" in imported
    assert " sklearn" not in imported and " scipy.stats" not in imported


def test_the_fork_server_has_no_thread_or_connection_for_a_fork_to_break(small):
    code = (
        "import reviewqueue.cli.preload, threading; from django.db import connection;"
        "print(threading.active_count(), connection.connection)"
    )
    assert small.run("shell", "-v0", "--no-imports", "-c", code).stdout == "1 None\n"
