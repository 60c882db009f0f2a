"""The `reviewqueue` program, which `manage.py` also is."""

import gc
import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from reviewqueue.cli.demo_folder import enter_demo_folder
from reviewqueue.config.logs import log_uncaught_errors
from reviewqueue.errors import Refusal, describe_os_error
from reviewqueue.worker.children import BACKGROUND, lower_priority

ARENAS = "MALLOC_ARENA_MAX"
# A chunk of rows is many small objects with no cycles, which the default keeps rescanning.
COLLECT_AFTER = 100_000
USAGE = """\
Usage: reviewqueue COMMAND [--help]

  serve                 Run the web server, and the embedded worker if no broker is set
  worker                Run a Celery worker for the broker that is set
  demo                  Serve a separate data folder, filled and ready to sign in

  create_user           Add a user, and print a link to set their password
  reset_password        Print a new link to set a user's password
  create_api_key        Print a new API key for a user
  revoke_api_keys       End all of a user's API keys

  import_transactions   Store a file of payments, and score it
  score_batch           Score a batch that waits because it lacks inputs
  withdraw_batch        Remove a batch that was loaded by mistake
  import_labels         Store a file of late outcomes
  import_rates          Store a table of exchange rates
  train                 Train a model on the stored labels
  activate_model        Make a trained model the active one
  export                Write scores, alerts, labels or the audit log
  add_webhook           Send decisions to an address, and print its secret

  erase_customer        Erase one customer's personal data
  backup                Write everything to a new folder, while it runs
  restore               Fill a new installation from a backup"""


def main() -> None:
    # Everything written here is personal data or a secret.
    os.umask(0o077)
    gc.set_threshold(COLLECT_AFTER)
    # Threads that spin long while they wait make training many times slower beside other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    os.environ["DJANGO_SETTINGS_MODULE"] = "reviewqueue.config.settings"
    command, *arguments = sys.argv[1:] or ["help"]
    if command in ("help", "--help", "-h") and not arguments:
        print(USAGE)
        return
    if command in ("serve", "demo") and sys.platform == "linux" and ARENAS not in os.environ:
        # Otherwise glibc keeps, for each thread, the most that any request of it has needed.
        # It reads this only as a program starts.
        os.execve(sys.executable, sys.orig_argv, os.environ | {ARENAS: "1"})
    if command not in ("serve", "demo"):
        # Where it shares its cores with a server, whoever is waiting for that comes first.
        lower_priority(BACKGROUND)
    try:
        if command == "demo":
            enter_demo_folder(arguments)
        # Django would hide a fault in the settings until it could only report a missing command.
        _ = settings.DATA_DIR
    except (ImproperlyConfigured, Refusal) as error:
        sys.exit(f"CommandError: {error}")
    except OSError as error:
        sys.exit(f"CommandError: {describe_os_error(error)}")
    log_uncaught_errors()
    try:
        execute_from_command_line()
    except KeyboardInterrupt:
        sys.exit("Interrupted. What was stored is kept, and the command is safe to run again.")
