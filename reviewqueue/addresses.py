"""Where people reach the server."""

from django.conf import settings

DEFAULT_BIND, LAST_URL_FILE = "127.0.0.1:8000", "last_url"


def base_url() -> str:
    """For a link that is printed or sent, and so has no request to go by."""
    last = settings.DATA_DIR / LAST_URL_FILE
    return settings.PUBLIC_URL or (last.read_text() if last.exists() else f"http://{DEFAULT_BIND}")
