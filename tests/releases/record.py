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
CARDS = ["6759649826438453", "36227206271667", "6205500000000000004", "6362970000457013"]


def live_file():
    rows = learnable(60, prefix="t", seed=1, first_day=4, labelled=False)
    rows += [payment("euros", currency="EUR"), payment("bad", amount="lots")]
    rows += [payment("card", card="4111111111111111", customer="Zoë", risk=9, channel="phone")]
    return as_csv(rows)


def odd_files():
    """By name, files that a later release reads another way, with ids and without."""
    columns = {
        "customer": ["100.0", "100.0", "", *CARDS, "c-6759649826438453", "-6759649826438453", "0"],
        "card": [
            "Visa ****4242",
            "Visa ending in 4242",
            "4242",
            "\\N",
            "card-4242",
            "Visa (4242)",
            "Visa 4242 12/28",
        ],
        "mcc_code": ["5411"],
        "cvv": ["737", "737", "", "8317", "passed"],
        "memo": ["paid by 6205 5000 0000 0000 004", "1,400", "0,5", "4.01288888888188E+15"],
    }
    files = {
        name: [
            {"occurred_at": f"2026-01-{day:02} 09:00", "amount": "5", name: each} for each in cells
        ]
        for day, (name, cells) in enumerate(columns.items(), start=1)
    }
    files |= {
        f"{name}-ids": [{"id": f"{name}-{at}"} | row for at, row in enumerate(rows)]
        for name, rows in files.items()
    }
    return {name: as_csv(rows) for name, rows in files.items()} | {
        "commas": "occurred_at;amount;km\n2026-01-05;1,50;1.400\n2026-01-05;1,50;1.400,50\n"
    }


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
    for text in odd_files().values():
        api.finished(api.call("batches?history=true", text))
    api.call("batches", as_csv([payment("no", amount="x", customer=CARDS[0], cvv="8317")]))
    twice = as_csv([payment("twice"), payment("twice")])
    mistake = api.finished(api.call("batches?history=true", twice))["id"]
    api.call("batches", twice)
    exports = {kind: release.run("export", kind).stdout for kind in ("scores", "alerts", "labels")}
    return {
        "key": key,
        "mistake": mistake,
        "exports": exports,
        "replies": {path: api.call(path) for path in ASKED},
    }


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
