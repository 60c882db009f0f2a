import os
import signal
import stat
import subprocess

import pytest

from tests.support.payments import payment
from tests.support.product import Remote, eventually

CARD = "4111111111111111"


def children(pid):
    listing = subprocess.run(["ps", "-axo", "pid=,ppid="], capture_output=True, text=True).stdout
    return [int(line.split()[0]) for line in listing.splitlines() if int(line.split()[1]) == pid]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@pytest.mark.long
def test_the_worker_is_replaced_when_it_dies_and_ends_with_its_server(small):
    key = small.admin_key()
    server = small.start("serve", "--bind", "127.0.0.1:0")
    api = Remote(server.printed(r"Serving at (\S+) "), key)
    rows = [payment("a", score=0.9, card=CARD), payment("b", card=CARD, amount=CARD)]
    assert api.finished(api.call("batches", {"transactions": rows}))["alerts"] == 1

    (worker,) = children(server.popen.pid)
    os.kill(worker, signal.SIGKILL)
    batch = api.call("batches", {"transactions": [payment("c", score=0.95, note=f"was {CARD}")]})
    assert api.finished(batch)["alerts"] == 1

    (worker,) = children(server.popen.pid)
    server.popen.kill()
    eventually(lambda: not is_running(worker))

    assert CARD not in server.output
    for path in (small.data, *small.data.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
        assert path.is_dir() or CARD.encode() not in path.read_bytes()
