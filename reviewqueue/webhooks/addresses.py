"""Where a webhook may go: never into the server's own network, unless the operator allows it."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from reviewqueue.errors import Refusal

# Addresses that carry an IPv4 address in their last four bytes.
_WRAPPERS = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"), ip_network("::/96"))


def vetted(url: str) -> tuple[Url, list[str]]:
    """Its parts, and the IP addresses to use, since a second look-up could give others."""
    try:
        parts = parse_url(url)
    except LocationParseError:
        parts = Url()
    if parts.scheme not in ("http", "https") or not parts.host or parts.auth:
        raise Refusal(
            "An address looks like https://example.com/hooks, with no name or password in it."
        )
    host = parts.host.strip("[]")
    try:
        found = socket.getaddrinfo(host, parts.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Refusal(f"The name {host[:80]} cannot be found.") from None

    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    for address in map(_unwrapped, addresses):
        if any(address in network for network in settings.WEBHOOK_NETWORKS):
            continue
        if (
            not address.is_global
            or address.is_multicast
            or address.is_reserved
            or getattr(address, "is_site_local", False)
        ):
            raise Refusal(
                f"{address} is a private address. The operator can allow its network in "
                "REVIEWQUEUE_WEBHOOK_NETWORKS."
            )
        if parts.scheme != "https":
            raise Refusal("An address on the internet must use https.")
    return parts, addresses


def _unwrapped(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text)
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in network for network in _WRAPPERS):
        return IPv4Address(address.packed[-4:])
    return address.sixtofour or address
