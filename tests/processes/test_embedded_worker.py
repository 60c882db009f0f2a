import shutil
import stat
import tempfile

import psutil
import pytest
import requests

from benchmarks.processes import named
from tests.support.payments import payment
from tests.support.product import Remote, eventually

CARD = "4111111111111111"


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.long
def test_the_worker_is_replaced_when_it_dies_and_ends_with_its_server(small):
    key = small.admin_key()
    server = small.start("serve", "--bind", "127.0.0.1:0")
    api = Remote(server.printed(r"Serving at (\S+) "), key)
    rows = [payment("a", score=0.9, card=CARD), payment("b", card=CARD, amount=CARD)]
    assert api.finished(api.call("batches", {"transactions": rows}))["alerts"] == 1

    front = psutil.Process(server.popen.pid)
    named(front, "worker")[0].kill()
    batch = api.call("batches", {"transactions": [payment("c", score=0.95, note=f"was {CARD}")]})
    assert api.finished(batch)["alerts"] == 1

    assert "The embedded worker ended (-9)" in server.output

    children = front.children(recursive=True)
    (worker,) = named(front, "worker")
    named(front, "fork-server")[0].kill()
    assert api.call("score", payment("d", score=0.1))["id"] == "d"
    worker.kill()
    batch = api.call("batches", {"transactions": [payment("e", score=0.95)]})
    assert api.finished(batch)["alerts"] == 1

    children += front.children(recursive=True)
    server.popen.kill()
    eventually(lambda: not any(map(is_running, children)))

    assert CARD not in server.output
    for path in (small.data, *small.data.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
        assert path.is_dir() or CARD.encode() not in path.read_bytes()


@pytest.mark.long
def test_a_process_is_replaced_after_its_working_and_temporary_folders_are_removed(small):
    temporary, working = tempfile.mkdtemp(), small.folder / "working"
    working.mkdir()
    (working / "stripe.py").write_text("raise SystemExit('The wrong stripe')")
    server = small.start(
        "serve",
        "--bind",
        "127.0.0.1:0",
        cwd=working,
        TMPDIR=temporary,
        REVIEWQUEUE_DATA_DIR="../data",
    )
    # It holds only with this data folder's key.
    url = server.printed(r"first admin at (\S+)")
    assert requests.get(url).ok

    shutil.rmtree(temporary)
    shutil.rmtree(working)
    named(psutil.Process(server.popen.pid), "back-office")[0].kill()
    server.printed("(cannot be forked)")
    eventually(lambda: requests.get(url).ok)
