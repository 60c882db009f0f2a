"""The answer that is kept for a batch with an Idempotency-Key, so that a retry gets the same."""

from collections.abc import Callable
from typing import Any

import orjson

from reviewqueue.transactions.models import Batch


def first_reply(batch: Batch, describe: Callable[[], Any]) -> Any:
    if not batch.first_reply:
        reply = describe()
        if not batch.idempotency_key:
            return reply
        # Of two that finish together, both give the answer that was kept.
        unanswered = Batch.objects.filter(pk=batch.pk, first_reply="")
        unanswered.update(first_reply=orjson.dumps(reply).decode())
        batch.refresh_from_db(fields=["first_reply"])
    return orjson.loads(batch.first_reply)


def drop_errors_from_first_reply(batch_id: int, is_gone: Callable[[int], bool]) -> None:
    """They quote the rows that they are about. `is_gone` is asked of each row's number."""
    this = Batch.objects.filter(pk=batch_id)
    if kept := this.values_list("first_reply", flat=True).get():
        reply = orjson.loads(kept)
        reply["errors"] = [each for each in reply["errors"] if not is_gone(each["row"])]
        this.update(first_reply=orjson.dumps(reply).decode())
