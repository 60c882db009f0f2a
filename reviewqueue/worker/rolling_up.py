"""Bringing the rollups up to date ahead of their readers."""

import logging
import time

from django.db import close_old_connections

from reviewqueue.analytics.changes import present_cursors
from reviewqueue.jobs.dispatch import unfinished_jobs
from reviewqueue.pipeline.rollups import refresh_rollups
from reviewqueue.pipeline.tasks import SCORE_TASK

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
# Each refresh rewrites its days' cells, so a trickle of changes is left to gather.
TRICKLE, TRICKLE_SECONDS = 20, 10
# Scoring comes first, and what it has yet to decide would have to be read twice.
LONGEST_WAIT_FOR_SCORING = 60


def roll_up_forever() -> None:
    done, since = None, time.monotonic()
    while True:
        try:
            goal, waited = present_cursors(), time.monotonic() - since
            if goal == done:
                since = time.monotonic()
            elif waited > LONGEST_WAIT_FOR_SCORING or (
                (not done or waited > TRICKLE_SECONDS or goal.ahead_of(done) > TRICKLE)
                and not unfinished_jobs().filter(task=SCORE_TASK).exists()
            ):
                refresh_rollups()
                done, since = goal, time.monotonic()
        except Exception as error:
            logger.warning("The rollups could not be refreshed, and will be again: %s", error)
            close_old_connections()
        time.sleep(POLL_SECONDS)
