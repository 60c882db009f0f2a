import os
import sys

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewqueue.config.settings")

# Celery puts the working folder first, where any `stripe.py` would be run in the library's place.
_path = sys.path.copy()
app = Celery("reviewqueue", include=["reviewqueue.worker.tasks"])
sys.path[:] = _path
app.config_from_object("django.conf:settings", namespace="CELERY")
# The default, not just this thread's current app, since any web thread may publish.
app.set_default()
