"""Sending a file as it is made."""

from collections.abc import Iterator

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header


def attachment(name: str, media_type: str, pieces: Iterator[str | bytes]) -> StreamingHttpResponse:
    """A failure in the first piece is an error page. A later one breaks off the connection."""
    first = next(pieces, b"")

    def every_piece() -> Iterator[str | bytes]:
        yield first
        yield from pieces

    disposition = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(every_piece(), media_type, headers=disposition)
