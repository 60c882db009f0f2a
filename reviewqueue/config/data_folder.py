"""The data folder, and the secrets generated in it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

DATABASE_FILE = "reviewqueue.sqlite3"
_KEY_PREFIX = "rqkey_"


def data_folder() -> Path:
    return Path(os.environ.get("REVIEWQUEUE_DATA_DIR") or "reviewqueue-data").expanduser().resolve()


def stored_secret(path: Path) -> str:
    """The secret in this file, which is made on first use and readable by its owner only."""
    if not path.exists():
        # Linking a finished file lets two first runs at once agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(_KEY_PREFIX + secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


def is_from_an_early_release(path: Path) -> bool:
    """Whether this is a secret that 0.2.0 or earlier generated."""
    return path.exists() and not stored_secret(path).startswith(_KEY_PREFIX)
