import os
import sys

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewqueue.config.settings")

app = Celery("reviewqueue", include=["reviewqueue.worker.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
# Celery would open a database connection for each task. The worker keeps them as the server does.
app.conf["CELERY_DB_REUSE_MAX"] = sys.maxsize
# The default, not just this thread's current app, since any web thread may publish.
app.set_default()
