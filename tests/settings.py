"""The product's settings, on a throwaway data folder and never on the developer's own data."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("REVIEWQUEUE_")]:
    del os.environ[name]
os.environ["REVIEWQUEUE_DATA_DIR"] = _folder = tempfile.mkdtemp(prefix="reviewqueue-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
# Two test processes share two cores, and spinning OpenMP threads would starve each other.
os.environ["OMP_NUM_THREADS"] = "1"
if os.environ.get("TEST_DATABASE") == "postgresql":
    os.environ["REVIEWQUEUE_DATABASE_URL"] = os.environ["TEST_POSTGRESQL_URL"]

from reviewqueue.config.settings import *  # noqa: E402, F403
from reviewqueue.config.settings import DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite"):
    # A file, as in production: threads lock a database in memory differently.
    DATABASES["default"]["TEST"] = {"NAME": f"{_folder}/tests.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += (
        ";PRAGMA journal_mode=WAL;PRAGMA synchronous=0"
    )
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
