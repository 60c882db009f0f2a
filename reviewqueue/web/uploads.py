"""Files sent through a page. They stay in memory, since they may hold card numbers."""

from django import forms
from django.conf import settings


class UploadField(forms.FileField):
    # Django drops a file that is too large for memory, so that looks like choosing none.
    default_error_messages = {
        "required": f"Choose a file of up to {settings.FILE_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB. "
        "The import commands take larger ones."
    }
