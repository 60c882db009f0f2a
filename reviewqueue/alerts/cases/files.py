"""A case's attached files. They are only ever downloaded, never shown."""

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from reviewqueue.accounts.models import User
from reviewqueue.alerts.cases.changes import lock, record_change
from reviewqueue.alerts.cases.models import MAX_FILE_NAME_LENGTH, Attachment, Case
from reviewqueue.alerts.free_text import safe_to_store
from reviewqueue.errors import Refusal, TooLarge
from reviewqueue.events.log import record_event
from reviewqueue.transactions.cards import CARD_LIKE, is_card_number

LARGEST_MB, MOST_FILES = 10, 20


def attach_file(case: Case, upload: "UploadedFile[bytes]", *, actor: User) -> None:
    if (upload.size or 0) > LARGEST_MB * 2**20:
        raise TooLarge(f"A file can have at most {LARGEST_MB} MB.")
    if not (content := upload.read()):
        raise Refusal("That file is empty.")
    if last_four := _card_in(content):
        raise Refusal(
            f"That file holds a whole card number, ending in {last_four}, and those are never "
            "kept. Take it out, and attach the file again."
        )
    name = safe_to_store(upload.name or "file")[-MAX_FILE_NAME_LENGTH:]
    with transaction.atomic():
        lock(case)
        if case.attachments.count() >= MOST_FILES:
            raise Refusal(f"A case can have at most {MOST_FILES} files.")
        added = case.attachments.create(
            name=name, size=len(content), content=content, added_by=actor
        )
        record_change(case, "case.file_added", actor, file=added.pk)


@transaction.atomic
def remove_file(file: Attachment, *, actor: User) -> None:
    if not (actor.is_admin or file.added_by == actor):
        raise Refusal(f"Only {file.added_by.username} or an admin can remove this file.")
    # The file first, as an erasure locks them.
    Attachment.objects.filter(pk=file.pk).delete()
    record_change(file.case, "case.file_removed", actor, file=file.pk)


@transaction.atomic
def record_download(file: Attachment, *, actor: User) -> None:
    record_event("case.file_downloaded", file.case.subject, actor=actor.username, file=file.pk)


def _card_in(content: bytes) -> str:
    """Only text can be checked. In a picture or a PDF, digits mean other things."""
    if b"\0" in content or content.startswith(b"%PDF"):
        return ""
    numbers = (each[0] for each in CARD_LIKE.finditer(content.decode("latin-1")))
    # Of other lengths, a shop's own ids pass for cards too often.
    cards = (x for x in numbers if sum(map(str.isdigit, x)) in (15, 16) and is_card_number(x))
    return next(cards, "")[-4:]
