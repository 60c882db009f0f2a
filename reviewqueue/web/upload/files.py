"""Files sent through a page, and the limits on them."""

from typing import Any

from django import forms
from django.conf import settings

from reviewqueue.ingest.formats.files import MAX_LINES, bytes_source
from reviewqueue.ingest.table import Source

# Gzip does not say truly what it unzips to, and unzipping this much takes about a second.
MAX_UNZIPPED_UPLOAD = 256 * 2**20
# It is parsed whole, into six times its size.
MAX_JSON_UPLOAD = 64 * 2**20
MOST_MB = settings.FILE_UPLOAD_MAX_MEMORY_SIZE // 2**20
TOO_LARGE = f"Choose a file of up to {MOST_MB} MB. The import commands take larger ones."


class UploadField(forms.FileField):
    # Django drops a file that is too large for memory, so that looks like choosing none.
    default_error_messages = {"required": TOO_LARGE}

    def widget_attrs(self, widget: forms.Widget) -> dict[str, Any]:
        return {"data-most-mb": MOST_MB, "data-too-large": TOO_LARGE}

    def clean(self, data: Any, initial: Any = None) -> Source | None:
        file = super().clean(data, initial)
        return uploaded_source(file.name, file.read()) if file else None


def uploaded_source(name: str, content: bytes) -> Source:
    is_json = name.lower().endswith((".json", ".json.gz"))
    most = MAX_JSON_UPLOAD if is_json else MAX_UNZIPPED_UPLOAD
    return bytes_source(name, content, most_bytes=most, most_rows=MAX_LINES)
