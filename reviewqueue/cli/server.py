"""The production web server."""

import gc
import os
import signal
import socket
import sys
from argparse import ArgumentTypeError
from contextlib import suppress
from urllib.parse import urlsplit

import waitress
from django.conf import settings
from django.core.management.base import CommandParser
from django.core.servers.basehttp import get_internal_wsgi_application
from django.urls import reverse
from threadpoolctl import threadpool_limits

from reviewqueue.addresses import DEFAULT_BIND, LAST_URL_FILE
from reviewqueue.alerts.models import Topic
from reviewqueue.errors import Refusal
from reviewqueue.jobs.heartbeats import GONE_AFTER
from reviewqueue.notifications.watching import start_watching

THREADS = 8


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
        self.url = settings.PUBLIC_URL or f"http://{name}:{self._socket.getsockname()[1]}"
        (settings.DATA_DIR / LAST_URL_FILE).write_text(self.url)
        # A worker cannot tell of its own death. One that is only starting gets time to.
        start_watching([Topic.STALLED_WORKER], after_seconds=GONE_AFTER.total_seconds())
        # Unwinding, unlike the default, stops the embedded worker too.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    def run(self) -> None:
        """Serve until interrupted."""
        # Imports the views now, or the first visitor would wait for that.
        reverse("queue")
        # Beside a busy worker, BLAS's threads make an estimate several times slower.
        threadpool_limits(1, "blas")
        # A little over the largest upload, so that most refusals come in our own words.
        body_limit = settings.FILE_UPLOAD_MAX_MEMORY_SIZE + 2**24
        server = waitress.create_server(
            get_internal_wsgi_application(),
            sockets=[self._socket],
            threads=THREADS,
            ident=None,
            url_scheme=urlsplit(self.url).scheme,
            asyncore_use_poll=True,
            connection_limit=500,
            max_request_body_size=body_limit,
            # Past this a body would go to a temporary file, card numbers and all.
            inbuf_overflow=body_limit + 1,
            recv_bytes=256 * 1024,
        )
        # What start-up made is here for good, and scanning it would stall a request now and then.
        gc.freeze()
        # A request gives up Python's lock at every query, and by default waits 5 ms to get it back.
        sys.setswitchinterval(0.0005)
        server.run()


def _address(text: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    raise ArgumentTypeError(f"expected HOST:PORT, such as {DEFAULT_BIND}")
