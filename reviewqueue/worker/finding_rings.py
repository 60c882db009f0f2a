"""Keeping rings current, in the time that scoring leaves."""

import logging
import time

from django.db import close_old_connections

from reviewqueue.alerts.rings.refreshing import take_step
from reviewqueue.jobs.dispatch import unfinished_jobs
from reviewqueue.pipeline.tasks import SCORE_TASK

logger = logging.getLogger(__name__)

PAUSE_SECONDS, LONGEST_WAIT_FOR_SCORING = 15, 120


def find_rings_forever() -> None:
    while True:
        time.sleep(PAUSE_SECONDS)
        try:
            _wait_for_scoring()
            while take_step():
                _wait_for_scoring()
        except Exception as error:
            logger.warning("The rings could not be refreshed, and will be again: %s", error)
            close_old_connections()


def _wait_for_scoring() -> None:
    for _ in range(LONGEST_WAIT_FOR_SCORING):
        if not unfinished_jobs().filter(task=SCORE_TASK).exists():
            return
        time.sleep(1)
