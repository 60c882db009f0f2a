"""A Celery worker with its sweeper. The embedded one differs only in its broker."""

import logging
import socket
import sys
import threading
import time
import warnings

from celery import current_app, signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import close_old_connections

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.models import Topic
from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.database.statistics import analyse_outgrown_tables
from reviewqueue.database.traces import empty_wal
from reviewqueue.events.held_uploads import prune_uploads
from reviewqueue.events.receipts import prune_receipts
from reviewqueue.jobs.dispatch import sweep
from reviewqueue.jobs.heartbeats import beat
from reviewqueue.notifications.watching import start_watching
from reviewqueue.pipeline.currency import convert_waiting_payments
from reviewqueue.pipeline.own_scores import reconsider_own_scores
from reviewqueue.pipeline.runs import start_scheduled_training
from reviewqueue.privacy.retention import start_retention
from reviewqueue.reports.rules.jobs import prune_backtests
from reviewqueue.transactions.linking import start_linking
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.worker.acting_at_stripe import act_at_stripe_forever
from reviewqueue.worker.dispatcher import dispatch_forever
from reviewqueue.worker.finding_rings import find_rings_forever
from reviewqueue.worker.rolling_up import roll_up_forever
from scoring.models.candidates import import_estimators

logger = logging.getLogger(__name__)

# One trains at most, so another is always free to score.
THREADS = 2
SCHEDULE_SECONDS = 15


def run_worker(name: str) -> None:
    """Work until told to stop."""
    import_estimators()
    hostname = f"{name}@{socket.gethostname()}"
    threading.Thread(target=_sweep_forever, args=[hostname], daemon=True).start()
    threading.Thread(target=dispatch_forever, daemon=True).start()
    threading.Thread(target=roll_up_forever, daemon=True).start()
    threading.Thread(target=find_rings_forever, daemon=True).start()
    threading.Thread(target=act_at_stripe_forever, daemon=True).start()
    # By then its own heartbeat is in.
    start_watching(list(Topic), after_seconds=3)
    # Celery warns root about pickled messages, which it is not set to accept.
    warnings.simplefilter("ignore", SecurityWarning)
    for around_a_task in (signals.task_prerun, signals.task_postrun):
        around_a_task.connect(lambda **_: close_old_connections(), weak=False)
    # Threads, not prefork: a model that was used before a fork hangs the child.
    worker = current_app.Worker(
        hostname=hostname,
        pool_cls="threads",
        concurrency=THREADS,
        loglevel=logging.getLogger().level,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    # Or Celery would retitle the process, and `ps` would not show whose it is.
    worker.set_process_status = lambda _: None
    worker.start()
    sys.exit(worker.exitcode)


def _sweep_forever(hostname: str) -> None:
    # With a broker, jobs are published as they are made. Without one, this is their only way in.
    interval = 1.0 if settings.BROKER_URL else 0.06
    schedule_due, emptied_after, has_converted = 0.0, 0, False
    while True:
        try:
            sweep()
            if time.monotonic() >= schedule_due:
                beat(hostname)
                if not has_converted:
                    convert_waiting_payments()
                    has_converted = True
                start_scheduled_training()
                rerank_alerts()
                expire_alerts()
                start_retention()
                start_linking()
                prune_receipts()
                prune_uploads()
                prune_backtests()
                analyse_outgrown_tables()
                reconsider_own_scores()
                # An erasure is a rewrite, and a reader may have kept it from emptying the log.
                rewrites = current_organisation().rewrites
                if rewrites != emptied_after and empty_wal(patience=0):
                    emptied_after = rewrites
                schedule_due = time.monotonic() + SCHEDULE_SECONDS
        except Exception as error:
            logger.warning("The sweep failed, and will be tried again: %s", error)
            close_old_connections()
            time.sleep(1)
        time.sleep(interval)
