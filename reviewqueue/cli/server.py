"""Starting the web server, for `serve` and `demo`."""

import os
import signal
import socket
import sys
from argparse import ArgumentTypeError
from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management.base import CommandParser

from reviewqueue.addresses import DEFAULT_BIND, LAST_URL_FILE
from reviewqueue.alerts.models import Topic
from reviewqueue.errors import Refusal
from reviewqueue.jobs.heartbeats import GONE_AFTER
from reviewqueue.notifications.watching import start_watching
from reviewqueue.server.front import Front

MOST_CONNECTIONS = 10_000


def add_bind_argument(parser: CommandParser) -> None:
    parser.add_argument(
        "--bind",
        default=DEFAULT_BIND,
        type=_address,
        metavar="HOST:PORT",
        help="default: %(default)s",
    )


class Server:
    """Takes its port at once, so that a port in use fails before any slow work."""

    def __init__(self, host: str, port: int) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise Refusal(
                f"Cannot listen on {host}:{port}: {reason}. Try another --bind."
            ) from None
        name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
            host, f"[{host}]" if ":" in host else host
        )
        settings.ALLOWED_HOSTS.append(name)
        # For the processes that it starts.
        _allow_many_connections()
        os.environ["REVIEWQUEUE_DATA_DIR"] = str(settings.DATA_DIR)
        os.environ["REVIEWQUEUE_ALLOWED_HOSTS"] = ",".join(settings.ALLOWED_HOSTS)
        self.url = settings.PUBLIC_URL or f"http://{name}:{self._socket.getsockname()[1]}"
        (settings.DATA_DIR / LAST_URL_FILE).write_text(self.url)
        # A worker cannot tell of its own death. One that is only starting gets time to.
        start_watching([Topic.STALLED_WORKER], after_seconds=GONE_AFTER.total_seconds())
        # Unwinding, unlike the default, stops the embedded worker too.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    def run(self) -> None:
        """Serve until interrupted."""
        Front(urlsplit(self.url).scheme).serve(self._socket)


def _allow_many_connections() -> None:
    """The usual limit of about a thousand open files would let idle clients shut others out."""
    if sys.platform != "win32":
        import resource

        present, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_CONNECTIONS if most == resource.RLIM_INFINITY else min(most, MOST_CONNECTIONS)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(present, wanted), most))


def _address(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    raise ArgumentTypeError(f"expected HOST:PORT, such as {DEFAULT_BIND}")
