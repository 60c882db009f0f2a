import hashlib
import io
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from reviewqueue.cli.management.commands import demo
from reviewqueue.demo import from_file
from reviewqueue.demo.openml import CARD_DATA, fetch_table
from reviewqueue.errors import Refusal
from reviewqueue.pipeline.training import train_version
from reviewqueue.progress import silent
from reviewqueue.transactions.models import Transaction
from scoring.models.candidates import LOGISTIC
from tests.support.api import run_jobs

ROWS = 1000


def look_alike():
    """Made-up rows, in the columns and types of OpenML's file."""
    random, is_fraud = np.random.default_rng(0), np.arange(ROWS) % 10 == 0
    columns = {f"V{number}": random.normal(is_fraud * 0.5) for number in range(1, 29)}
    frame = pd.DataFrame({"Time": np.arange(ROWS) * 60.0} | columns | {"Amount": 12.5})
    content = io.BytesIO()
    frame.assign(Class=pd.Categorical(np.where(is_fraud, "1", "0"))).to_parquet(content)
    return content.getvalue()


@pytest.fixture
def openml():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.end_headers()
            described = json.dumps({"data_set_description": server.description}).encode()
            self.wfile.write(server.content if self.path == "/file" else described)

        def log_message(self, *arguments):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    url = f"http://127.0.0.1:{server.server_port}"
    server.requests, server.status, server.content = 0, 200, look_alike()
    server.description = {
        "name": "creditcard",
        "version": "1",
        "licence": "Public",
        "parquet_url": f"{url}/file",
    }
    digest = hashlib.sha256(server.content).hexdigest()
    server.expected = replace(
        CARD_DATA, description_url=url, sha256=digest, shape=(ROWS, 31), frauds=100
    )
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_the_demo_is_filled_from_the_download(db, openml, settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path / "openml"
    monkeypatch.setattr(demo, "CARD_DATA", openml.expected)
    monkeypatch.setattr(demo, "finish_present_work", lambda *_, **__: run_jobs())
    monkeypatch.setattr(
        from_file, "train_version", lambda **given: train_version(candidates=[LOGISTIC], **given)
    )
    demo._fill(demo.OPENML)
    assert Transaction.objects.filter(currency="EUR").count() == ROWS
    assert Transaction.objects.filter(decision__isnull=False).count() == ROWS / 5


def test_the_file_is_kept_and_fetched_again_only_if_damaged(openml, tmp_path):
    for _ in range(2):
        assert fetch_table(openml.expected, tmp_path, silent).length == ROWS
    assert openml.requests == 2
    (tmp_path / "creditcard.parquet").write_bytes(b"cut short")
    fetch_table(openml.expected, tmp_path, silent)
    assert (tmp_path / "creditcard.parquet").read_bytes() == openml.content


@pytest.mark.parametrize(
    ("described", "expected", "cause"),
    [
        ({"name": "other"}, {}, "name other"),
        ({"version": "2"}, {}, "version 2"),
        ({"licence": "Private"}, {}, "licence Private"),
        ({"parquet_url": "file:///absent"}, {}, "scheme file"),
        ({}, {"sha256": "0" * 64}, "checksum"),
        ({}, {"shape": (ROWS + 1, 31)}, "shape"),
        ({}, {"frauds": 99}, "fraud count 100"),
    ],
)
def test_other_data_is_refused_and_not_kept(openml, tmp_path, described, expected, cause):
    openml.description |= described
    with pytest.raises(Refusal, match=cause):
        fetch_table(replace(openml.expected, **expected), tmp_path, silent)
    assert not list(tmp_path.iterdir())


def test_a_server_in_trouble_is_named(openml, tmp_path):
    openml.description = None
    with pytest.raises(Refusal, match="cannot be read"):
        fetch_table(openml.expected, tmp_path, silent)
    openml.status = 503
    with pytest.raises(Refusal, match=r"503.*--from FILE"):
        fetch_table(openml.expected, tmp_path, silent)
