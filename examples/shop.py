"""A small shop that asks reviewqueue about each order, and ships or cancels it when told.

    REVIEWQUEUE_URL=... KEY=... SECRET=... python examples/shop.py PORT shop.sqlite3

`POST /orders` takes an order, `GET /orders` lists them, and `POST /hooks` takes the webhooks.
"""

import json
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import urllib3
from standardwebhooks import Webhook, WebhookVerificationError

STATES = {"approve": "released", "hold": "held", "reject": "cancelled"}
SCHEMA = """CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY, payment TEXT, state TEXT DEFAULT 'unsent', sequence INTEGER DEFAULT 0)"""


@contextmanager
def orders() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(sys.argv[2], timeout=30)) as connection, connection:
        yield connection


def ask(id: str, payment: str) -> None:
    """Safe to repeat, since reviewqueue stores an id once."""
    try:
        reply = urllib3.request(
            "POST",
            f"{os.environ['REVIEWQUEUE_URL']}/api/v1/score",
            body=payment,
            headers={
                "Authorization": f"Bearer {os.environ['KEY']}",
                "Content-Type": "application/json",
            },
            timeout=10,
            retries=False,
        )
    except urllib3.exceptions.HTTPError:
        return
    if reply.status in (200, 202):
        state = STATES.get(reply.json()["decision"], "held")
    elif reply.status in (409, 422):
        state = "refused"
    else:
        return
    with orders() as db:
        # Unless a webhook came first, which may be newer than this reply.
        db.execute("UPDATE orders SET state = ? WHERE id = ? AND state = 'unsent'", (state, id))


def ask_again_forever() -> None:
    while True:
        with orders() as db:
            unsent = db.execute("SELECT id, payment FROM orders WHERE state = 'unsent'").fetchall()
        for id, payment in unsent:
            ask(id, payment)
        time.sleep(2)


def obey(event: dict[str, Any]) -> None:
    if event["type"] not in ("transaction.decided", "transaction.withdrawn"):
        return
    data = event["data"]
    with orders() as db:
        # A message may come twice, or late. Only a higher sequence is news.
        db.execute(
            "UPDATE orders SET state = :state, sequence = :sequence"
            " WHERE id = :id AND sequence < :sequence",
            data | {"state": STATES.get(data["decision"], "withdrawn")},
        )


class Shop(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with orders() as db:
            self.answer(200, dict(db.execute("SELECT id, state FROM orders")))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/hooks":
            try:
                event = Webhook(os.environ["SECRET"]).verify(body, dict(self.headers))
            except WebhookVerificationError:
                return self.answer(401, {})
            # Only once that has committed is the message acknowledged.
            obey(event)
            return self.answer(200, {})

        order = {"occurred_at": datetime.now(UTC).isoformat()} | json.loads(body)
        id, payment = order["id"], json.dumps(order)
        with orders() as db:
            db.execute("INSERT OR IGNORE INTO orders (id, payment) VALUES (?, ?)", (id, payment))
        ask(id, payment)
        return self.do_GET()

    def answer(self, status: int, content: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


if __name__ == "__main__":
    with orders() as db:
        db.execute(SCHEMA)
    threading.Thread(target=ask_again_forever, daemon=True).start()
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shop)
    print(f"The shop is open at http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
