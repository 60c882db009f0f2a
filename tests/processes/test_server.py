"""What the front of a running server refuses, passes on and survives."""

import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from benchmarks.processes import named
from reviewqueue.server.checkout import LARGEST_GROUP, MOST_WAITING
from tests.support.payments import as_csv, payment
from tests.support.product import Product, eventually

pytestmark = pytest.mark.long
MB = 2**20


class Server:
    def __init__(self, product):
        key = product.admin_key()
        self.process = product.start("serve", "--bind", "127.0.0.1:0")
        self.url = self.process.printed(r"Serving at (\S+) ")
        self.key = {"Authorization": f"Bearer {key}"}
        eventually(self.is_ready)

    def is_ready(self):
        return requests.get(f"{self.url}/readyz").ok

    def post(self, path, body, **headers):
        headers = {"Content-Type": "application/json"} | self.key | headers
        return requests.post(f"{self.url}/api/v1/{path}", body, headers=headers, timeout=120)

    def score(self, id, **fields):
        return self.post("score", json.dumps(payment(id, score=0.1, **fields)))

    def connect(self):
        return socket.create_connection(("127.0.0.1", urlsplit(self.url).port), timeout=60)

    def begin(self, path, size, **headers):
        """A request whose body never comes."""
        headers = {"Host": "localhost", "Content-Length": size, "Expect": "100-continue"} | headers
        lines = [f"POST {path} HTTP/1.1", *(f"{name}: {x}" for name, x in headers.items()), "", ""]
        (link := self.connect()).sendall("\r\n".join(lines).encode())
        return link

    def part(self, name):
        return named(psutil.Process(self.process.popen.pid), name)[0]


def status_on(link):
    return int(link.recv(4096).split()[1])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    product = Product(tmp_path_factory.mktemp("server"))
    yield (server := Server(product))
    product.stop()
    assert "Traceback" not in server.process.output


def test_it_refuses_before_reading_and_passes_on_whatever_is_sound(server):
    for path, size, headers, status in [
        ("/api/v1/batches", 200 * MB, {}, 401),
        ("/api/v1/batches", 200 * MB, {"Authorization": "Bearer wrong"}, 401),
        ("/api/v1/batches", 65 * MB, server.key, 413),
        ("/api/v1/score", 5 * MB, server.key, 413),
        ("/api/v1/connectors/stripe", 2 * MB, {}, 413),
        ("/upload", 200 * MB, {}, 403),
        ("/upload", 200 * MB, server.key, 403),
    ]:
        with server.begin(path, size, **headers) as link:
            reply = link.recv(4096)
            assert int(reply.split()[1]) == status and b"Connection: close" in reply, path

    with ExitStack() as links:
        begun = (server.begin("/api/v1/batches", 64 * MB, **server.key) for _ in range(9))
        assert [status_on(links.enter_context(each)) for each in begun] == [100] * 8 + [503]
        for _ in range(600):
            links.enter_context(server.connect())
        assert server.score("beside them").status_code == 200

    rows = as_csv([payment(f"t{number}", score=0.1) for number in range(3_000)]).encode()
    csv = {"Content-Type": "text/csv"}
    assert eventually(lambda: server.post("batches", rows, **csv)).json()["accepted"] == 3_000
    zipped = server.post("batches", gzip.compress(rows), **csv, **{"Content-Encoding": "gzip"})
    in_chunks = server.post("batches", iter(rows.splitlines(keepends=True)), **csv)
    assert zipped.json()["duplicates"] == in_chunks.json()["duplicates"] == 3_000
    assert server.post("score", iter([b" " * MB] * 5)).status_code == 413
    assert server.post("score", iter([json.dumps(payment("chunked", score=0)).encode()])).ok
    assert server.score("large", attributes={f"a{n}": "x" * 3_000 for n in range(30)}).ok

    assert server.score("a/b c%41é").ok
    found = requests.get(f"{server.url}/api/v1/transactions/a%2Fb%20c%2541é", headers=server.key)
    assert found.json()["id"] == "a/b c%41é"
    assert "Server" not in found.headers
    assert requests.get(server.url, headers={"Referer": "caf\xe9"}).ok
    with requests.Session() as browser:
        assert browser.head(server.url, allow_redirects=True).ok and browser.get(server.url).ok
    with server.begin("/api/v1/score", 2, Note="\x00") as link:
        assert status_on(link) == 400
    signed_out = requests.post(f"{server.url}/upload", bytes(MB), headers={"Form-User": "1"})
    assert signed_out.json()["signed_out"]
    with server.connect() as link:
        asked = (
            f"GET /api/v1/exports/scores HTTP/1.0\r\nAuthorization: {server.key['Authorization']}"
        )
        link.sendall(f"{asked}\r\nHost: localhost\r\nConnection: keep-alive\r\n\r\n".encode())
        assert link.makefile("rb").read().count(b"\n") > 3_000
    metrics = requests.get(f"{server.url}/metrics", headers=server.key).text
    assert 'request_seconds_count{route="api/v1/score",status="2xx"}' in metrics
    assert 'request_seconds_count{route="api/v1/batches",status="5xx"}' in metrics


def test_checkout_and_the_back_office_do_not_wait_for_each_other(server):
    (office := server.part("back-office")).suspend()
    assert server.score("no office").ok and requests.get(f"{server.url}/healthz").ok
    office.kill()
    eventually(lambda: requests.get(server.url).ok)

    (checkout := server.part("checkout")).suspend()
    with ExitStack() as links, ThreadPoolExecutor() as pool:
        stuck = pool.submit(server.score, "stuck")
        waiting = [
            links.enter_context(server.begin("/api/v1/score", 0))
            for _ in range(MOST_WAITING + LARGEST_GROUP)
        ]
        assert {status_on(each) for each in waiting} <= {100, 503}
        refused = server.score("one too many")
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert requests.get(server.url).ok
        checkout.kill()
        assert stuck.result().status_code == 503
    assert server.score("stuck").status_code == 200
    eventually(server.is_ready)

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(server.score, [f"p{number // 2}" for number in range(200)]))
    assert [each.json()["id"] for each in replies] == [f"p{number // 2}" for number in range(200)]
