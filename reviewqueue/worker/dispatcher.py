"""Webhooks go out on threads of their own, so that no receiver can take one from scoring."""

import logging
import threading
import time
from contextlib import closing

from django.db import close_old_connections, connection

from reviewqueue.webhooks.delivering import deliver_some, endpoints_with_work

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.25


def dispatch_forever() -> None:
    senders: dict[int, threading.Thread] = {}
    while True:
        try:
            for pk in endpoints_with_work():
                if pk not in senders or not senders[pk].is_alive():
                    senders[pk] = threading.Thread(target=_deliver_all, args=[pk], daemon=True)
                    senders[pk].start()
        except Exception as error:
            logger.warning("Webhooks could not be looked for, and will be again: %s", error)
            close_old_connections()
            time.sleep(1)
        time.sleep(POLL_SECONDS)


def _deliver_all(endpoint_id: int) -> None:
    with closing(connection):
        try:
            while deliver_some(endpoint_id):
                pass
        except Exception:
            logger.exception("Webhook %s will be taken up again when its lease ends.", endpoint_id)
