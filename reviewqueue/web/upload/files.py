"""Files sent through a page. They stay in memory, since they may hold card numbers."""

import secrets
import threading
from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.conf import settings

from reviewqueue.ingest.formats.files import bytes_source
from reviewqueue.ingest.table import Source, Table
from reviewqueue.transactions.models import Batch

MAX_UNZIPPED_UPLOAD = 2 * 2**30
# It is parsed whole, into six times its size.
MAX_JSON_UPLOAD = 64 * 2**20
MOST_HELD, HELD_SECONDS = 3, 1_800


class UploadField(forms.FileField):
    # Django drops a file that is too large for memory, so that looks like choosing none.
    default_error_messages = {
        "required": f"Choose a file of up to {settings.FILE_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB. "
        "The import commands take larger ones."
    }

    def clean(self, data: Any, initial: Any = None) -> Source | None:
        if not (file := super().clean(data, initial)):
            return None
        is_json = file.name.lower().endswith((".json", ".json.gz"))
        most = MAX_JSON_UPLOAD if is_json else MAX_UNZIPPED_UPLOAD
        return bytes_source(file.name, file.read(), most_bytes=most)


@dataclass(frozen=True)
class HeldFile:
    source: Source
    table: Table
    owner: int
    # Set if these are its rejected rows.
    corrects: Batch | None
    # What its owner last chose, so that Back and a reload lose nothing.
    entries: dict[str, str] = field(default_factory=dict)


_held: dict[str, HeldFile] = {}
_lock = threading.Lock()


def hold(file: HeldFile) -> str:
    """Keep it while its owner looks at the preview. Returns a token to find it by."""
    token = secrets.token_urlsafe(16)
    with _lock:
        _held[token] = file
        if len(_held) > MOST_HELD:
            del _held[next(iter(_held))]
    timer = threading.Timer(HELD_SECONDS, let_go, [token])
    timer.daemon = True
    timer.start()
    return token


def held(token: str, owner: int) -> HeldFile | None:
    file = _held.get(token)
    return file if file and file.owner == owner else None


def let_go(token: str) -> None:
    with _lock:
        _held.pop(token, None)
