import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewqueue.config.settings")

app = Celery("reviewqueue", include=["reviewqueue.worker.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
# The default, not just this thread's current app, since any web thread may publish.
app.set_default()
