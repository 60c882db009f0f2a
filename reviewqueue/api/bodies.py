"""Reading request bodies, within limits."""

import io
from collections.abc import Collection, Mapping
from typing import IO, Any

from rest_framework.exceptions import UnsupportedMediaType
from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from reviewqueue.errors import TooLarge, Unreadable
from reviewqueue.transactions.reading.csv_reader import read_csv
from reviewqueue.transactions.reading.json_reader import parse_json, read_json
from reviewqueue.transactions.reading.table import Table

MAX_BODY_BYTES = 64 * 1024 * 1024
MAX_ROWS = 100_000


class ExactJSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        document = parse_json(_read(stream))
        if not isinstance(document, dict):
            raise Unreadable("The body must be a JSON object.")
        return document


def read_table(request: Request, *, json_key: str, known_names: Collection[str]) -> Table:
    media_type = request.content_type.partition(";")[0].strip().lower()
    if media_type not in ("application/json", "text/csv"):
        message = "Send the body with Content-Type application/json or text/csv."
        raise UnsupportedMediaType(media_type, message)
    content = _read(request.stream)
    if media_type == "text/csv":
        return read_csv(lambda: io.BytesIO(content), known_names, max_rows=MAX_ROWS)
    return read_json(parse_json(content), json_key, max_rows=MAX_ROWS)


def _read(stream: IO[bytes] | None) -> bytes:
    content = stream.read(MAX_BODY_BYTES + 1) if stream else b""
    if len(content) > MAX_BODY_BYTES:
        raise TooLarge(f"The body is over {MAX_BODY_BYTES // 2**20} MB. Send smaller batches.")
    return content
