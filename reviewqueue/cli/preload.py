"""Importing this sets a process up to become any of those of `serve`.

It must open no connection, start no thread and use no model, since a fork would break them.
"""

import gc

import django
from django.core.management import load_command_class
from django.urls import reverse
from setproctitle import setproctitle

from reviewqueue.cli.main import COLLECT_AFTER
from reviewqueue.config.logs import log_uncaught_errors
from scoring.models.candidates import import_estimators

setproctitle("reviewqueue fork-server")
gc.set_threshold(COLLECT_AFTER)
log_uncaught_errors()
django.setup()
load_command_class("reviewqueue.cli", "serve")
reverse("queue")
import_estimators()
# A collection writes to every object that it scans, and so would copy its page.
gc.freeze()
