"""Record a release's data and its answers, from made-up payments, for test_releases.py.

python -m tests.releases.record CHECKOUT_OF_THE_RELEASE tests/releases/VERSION.tar.gz
"""

import json
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support import product
from tests.support.payments import as_csv, learnable, payment

ASKED = ("alerts", "batches/2", "transactions/t0", "transactions/euros", "transactions/card")


def live_file():
    rows = learnable(60, prefix="t", seed=1, first_day=4, labelled=False)
    rows += [payment("euros", currency="EUR"), payment("bad", amount="lots")]
    rows += [payment("card", card="4111111111111111", customer="Zoë", risk=9, channel="phone")]
    return as_csv(rows)


def fill(release):
    key = release.admin_key()
    api = product.Remote(release.start("serve", "--bind", "127.0.0.1:0").printed(r"at (\S+) "), key)
    api.call("batches?history=true", as_csv(learnable(800)))
    release.run("train", "--activate")
    api.call("batches", live_file())
    product.eventually(lambda: api.call("batches/2")["status"] == "waiting")
    for verdict in ("fraud", "legitimate", "unsure"):
        api.call(f"alerts/{api.call('alerts/next', {})['id']}/verdict", {"verdict": verdict})
    labels = [{"id": id, "label": "fraud", "source": "chargeback"} for id in ("t0", "unmatched")]
    api.call("labels", {"labels": labels})
    exports = {kind: release.run("export", kind).stdout for kind in ("scores", "alerts", "labels")}
    return {"key": key, "exports": exports, "replies": {path: api.call(path) for path in ASKED}}


if __name__ == "__main__":
    product.ROOT = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        # In the environment, so that the recording holds no key file.
        release = product.Product(Path(scratch), REVIEWQUEUE_CARD_KEY="c" * 32)
        try:
            (release.data.parent / "answers.json").write_text(json.dumps(fill(release)))
        finally:
            release.stop()
        with closing(sqlite3.connect(release.data / "reviewqueue.sqlite3")) as database:
            database.execute("VACUUM INTO ?", [f"{scratch}/reviewqueue.sqlite3"])
        with tarfile.open(sys.argv[2], "w:gz") as archive:
            archive.add(f"{scratch}/reviewqueue.sqlite3", "data/reviewqueue.sqlite3")
            archive.add(f"{scratch}/answers.json", "answers.json")
