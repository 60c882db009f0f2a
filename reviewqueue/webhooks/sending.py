"""One attempt to post one message."""

import ssl
from contextlib import closing
from functools import cache
from typing import NamedTuple

import orjson
from django.utils import timezone
from standardwebhooks import Webhook
from urllib3 import BaseHTTPResponse, HTTPConnectionPool, HTTPSConnectionPool
from urllib3.exceptions import (
    ConnectTimeoutError,
    HTTPError,
    InvalidHeader,
    NewConnectionError,
    ReadTimeoutError,
    SSLError,
)
from urllib3.util import Retry, Timeout, Url

from reviewqueue.errors import Refusal
from reviewqueue.events.messages import envelope
from reviewqueue.events.models import Endpoint, Message
from reviewqueue.webhooks.addresses import vetted

TIMEOUT_SECONDS = 10
# For an address that has another behind it, since a broken IPv6 route often just stays silent.
CONNECT_SECONDS = 2
LONGEST_WAIT_SECONDS = 24 * 60 * 60


class Result(NamedTuple):
    """The receiver's status, or 0 if it gave none, and that in words."""

    status: int
    text: str
    # The seconds that it asked to be left for.
    retry_after: float = 0

    @property
    def is_delivered(self) -> bool:
        return 200 <= self.status < 300

    @property
    def may_be_down(self) -> bool:
        """As against refusing this one message."""
        return not self.is_delivered and self.status not in (400, 404, 409, 422)

    @property
    def holds_all_for(self) -> float:
        """The seconds for which no other message may be sent either."""
        return self.retry_after if self.may_be_down else 0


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
        to_connect = TIMEOUT_SECONDS if address == addresses[-1] else CONNECT_SECONDS
        try:
            return _post(url, address, body, headers, Timeout(None, to_connect, TIMEOUT_SECONDS))
        except (NewConnectionError, ConnectTimeoutError):
            continue
        except ReadTimeoutError:
            return Result(0, f"No answer in {TIMEOUT_SECONDS} seconds.")
        except SSLError as error:
            return Result(0, f"TLS failed: {error}")
        except (HTTPError, OSError):
            return Result(0, "The connection broke before an answer came.")
    return Result(0, "Cannot connect.")


def _post(url: Url, address: str, body: bytes, headers: dict[str, str], timeout: Timeout) -> Result:
    # Given no port, http.client takes the end of an IPv6 address for one.
    pool = HTTPConnectionPool(address, url.port or 80, timeout)
    if url.scheme == "https":
        name = (url.host or "").strip("[]")
        pool = HTTPSConnectionPool(
            address, url.port or 443, timeout, server_hostname=name, ssl_context=_tls()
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
        return _result(response)


def _result(response: BaseHTTPResponse) -> Result:
    status, text = response.status, f"HTTP {response.status}"
    if 300 <= status < 400:
        text += ": redirects are not followed"
    if status >= 300 and (wait := _retry_after(response)):
        return Result(status, f"{text}: asked to wait {wait:,.0f} s", wait)
    return Result(status, text)


def _retry_after(response: BaseHTTPResponse) -> float:
    retry = Retry()
    # Newer urllib3 would cut the wait to six hours. 2.5 has no limit, and no argument for one.
    retry.retry_after_max = LONGEST_WAIT_SECONDS
    try:
        return min(retry.get_retry_after(response) or 0, LONGEST_WAIT_SECONDS)
    except (InvalidHeader, ValueError, OverflowError):
        return 0


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
