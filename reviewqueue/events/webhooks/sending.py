"""One attempt to post one message."""

import ssl
from contextlib import closing
from functools import cache
from typing import NamedTuple

import orjson
from django.utils import timezone
from standardwebhooks import Webhook
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.exceptions import (
    ConnectTimeoutError,
    HTTPError,
    NewConnectionError,
    ReadTimeoutError,
    SSLError,
)
from urllib3.util import Url

from reviewqueue.errors import Refusal
from reviewqueue.events.messages import envelope
from reviewqueue.events.models import Endpoint, Message
from reviewqueue.events.webhooks.addresses import vetted

TIMEOUT_SECONDS = 10


class Result(NamedTuple):
    """The receiver's status, or 0 if it gave none, and that in words."""

    status: int
    text: str

    @property
    def is_delivered(self) -> bool:
        return 200 <= self.status < 300

    @property
    def may_be_down(self) -> bool:
        """As against refusing this one message."""
        return not self.is_delivered and self.status not in (400, 404, 409, 422)


def send(endpoint: Endpoint, message: Message) -> Result:
    try:
        url, addresses = vetted(endpoint.url)
    except Refusal as refusal:
        return Result(0, str(refusal))
    content, now = envelope(message), timezone.now()
    body = orjson.dumps(content)
    headers = {
        "Host": url.netloc or "",
        "Content-Type": "application/json",
        "User-Agent": "reviewqueue",
        "webhook-id": content["id"],
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(endpoint.secret).sign(content["id"], now, body.decode()),
    }
    for address in addresses:
        try:
            status = _post(url, address, body, headers)
        except (NewConnectionError, ConnectTimeoutError):
            continue
        except ReadTimeoutError:
            return Result(0, f"No answer in {TIMEOUT_SECONDS} seconds.")
        except SSLError as error:
            return Result(0, f"TLS failed: {error}")
        except (HTTPError, OSError):
            return Result(0, "The connection broke before an answer came.")
        return Result(
            status, f"HTTP {status}" + ": redirects are not followed" * (300 <= status < 400)
        )
    return Result(0, "Cannot connect.")


def _post(url: Url, address: str, body: bytes, headers: dict[str, str]) -> int:
    pool = HTTPConnectionPool(address, url.port, timeout=TIMEOUT_SECONDS)
    if url.scheme == "https":
        name = (url.host or "").strip("[]")
        pool = HTTPSConnectionPool(
            address, url.port, TIMEOUT_SECONDS, server_hostname=name, ssl_context=_tls()
        )
    # The answer's body is never read, so a receiver cannot use it to hold a worker or fill a log.
    with (
        pool,
        closing(
            pool.urlopen(
                "POST",
                url.request_uri,
                body,
                headers,
                retries=False,
                redirect=False,
                preload_content=False,
            )
        ) as response,
    ):
        return response.status


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
