"""Reading and checking the REVIEWQUEUE_* variables."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from reviewqueue.config.data_folder import DATABASE_FILE, stored_secret

MIN_SECRET_LENGTH = 32

_env = environ.Env()
_env.prefix = "REVIEWQUEUE_"


def text(name: str) -> str:
    """Blank if it is not set."""
    return str(_env.str(name, ""))


def texts(name: str) -> list[str]:
    return [each.strip() for each in _env.list(name, default=[])]


def choice(name: str, default: str, *others: str) -> str:
    given = text(name) or default
    for each in (default, *others):
        if each.casefold() == given.casefold():
            return each
    _refuse(name, f"must be one of {default}, {', '.join(others)}.")


def count(name: str, default: int) -> int:
    given = text(name) or str(default)
    if not (given.isdecimal() and int(given)):
        _refuse(name, "must be a whole number above 0.")
    return int(given)


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return list(map(ip_network, texts(name)))
    except ValueError as error:
        _refuse(name, f"must list networks such as 10.0.0.0/8: {error}.")


def secret(name: str, data_dir: Path) -> str:
    """The one given, or one that is generated once and kept in the data folder."""
    given = text(name)
    if not given and text("BROKER_URL"):
        _refuse(
            name,
            "must be set when REVIEWQUEUE_BROKER_URL is, "
            "to the same value for the web server and every worker.",
        )
    if given and len(given) < MIN_SECRET_LENGTH:
        _refuse(
            name,
            f"needs at least {MIN_SECRET_LENGTH} characters. `openssl rand -hex 32` makes one.",
        )
    return given or stored_secret(data_dir / name.lower())


def public_url() -> str:
    parts = urlsplit(url := text("PUBLIC_URL").rstrip("/"))
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.path):
        _refuse("PUBLIC_URL", "must look like https://example.com.")
    return url


def database(data_dir: Path) -> dict[str, Any]:
    chosen: dict[str, Any] = {"NAME": data_dir / DATABASE_FILE}
    if url := text("DATABASE_URL"):
        if urlsplit(url).scheme not in ("postgres", "postgresql", "sqlite"):
            _refuse("DATABASE_URL", "must be a postgres:// or sqlite:// URL.")
        chosen = _env.db_url_config(url)
    if url.startswith("postgres"):
        chosen.setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
        return chosen
    options = {
        # A deferred transaction that goes on to write fails at once instead of waiting its turn.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": (
            "PRAGMA synchronous=FULL; PRAGMA cache_size=-65536; PRAGMA secure_delete=ON;"
            # It checkpoints by itself only if nothing else has, well past the usual size.
            "PRAGMA wal_autocheckpoint=100000; PRAGMA journal_size_limit=256000000"
        ),
    }
    return chosen | {"ENGINE": "reviewqueue.database.sqlite", "OPTIONS": options}


def provider_client() -> dict[str, Any]:
    """The OpenID Connect client, as django-allauth takes it."""
    issuer = urlsplit(url := text("OIDC_URL"))
    client = {name: text(f"OIDC_{name.upper()}") for name in ("client_id", "secret")}
    is_safe = issuer.scheme == "https" or (issuer.scheme, issuer.hostname) == ("http", "127.0.0.1")
    if not (is_safe and all(client.values())):
        _refuse(
            "OIDC_URL",
            "must be an https:// address, and needs "
            "REVIEWQUEUE_OIDC_CLIENT_ID and REVIEWQUEUE_OIDC_SECRET.",
        )
    asking = {
        "server_url": url.rstrip("/"),
        "scope": ["openid"],
        "fetch_userinfo": False,
        "oauth_pkce_enabled": True,
    }
    return {**client, "settings": asking}


def _refuse(name: str, why: str) -> NoReturn:
    raise ImproperlyConfigured(f"REVIEWQUEUE_{name} {why}") from None
