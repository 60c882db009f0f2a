"""Pages and the rest of the API, in processes that give way to checkout."""

import asyncio
import socket
from collections.abc import Iterable
from typing import Any

import waitress
from aiohttp import ClientError, ClientSession, ClientTimeout, DummyCookieJar, TCPConnector, web
from django.conf import settings
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from reviewqueue.errors import Busy
from reviewqueue.server.bodies import LARGEST_BODY, SILENCE_SECONDS, SMALL_BODY, Body
from reviewqueue.server.messages import django_handler
from reviewqueue.server.processes import keep_running, prepare_to_serve
from reviewqueue.worker.children import BACK_OFFICE, exit_with_parent, lower_priority

PART = "back-office"
# Shared among the processes, since each thread keeps a connection to the database.
THREADS, FEWEST_THREADS = 16, 4
MOST_WAITING = 400
LONGEST_HEADER = 2**14
_LOOPBACK = "127.0.0.1"
# These are about one connection, and not about the message.
_HOP_BY_HOP = {
    "connection",
    "keep-alive",
    "transfer-encoding",
    "te",
    "trailer",
    "upgrade",
    "expect",
}


class BackOffice:
    """The front's side."""

    def __init__(self, processes: int, scheme: str) -> None:
        self._processes, self._scheme = processes, scheme
        # By each process's port, the requests that it has.
        self._busy: dict[int, int] = {}
        self.has_started = asyncio.Event()

    async def run(self) -> None:
        self._session = ClientSession(
            connector=TCPConnector(limit=0),
            cookie_jar=DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            timeout=ClientTimeout(),
            max_field_size=4 * LONGEST_HEADER,
        )
        async with self._session:
            await keep_running(PART, self._processes, run_back_office, self._follow)

    @property
    def running(self) -> int:
        return len(self._busy)

    async def answer(self, request: web.Request, body: Body) -> web.StreamResponse:
        if not self._busy or sum(self._busy.values()) >= MOST_WAITING:
            raise Busy("The server is busy or restarting. It is safe to retry.")
        port = min(self._busy, key=self._busy.__getitem__)
        self._busy[port] += 1
        try:
            return await self._forward(request, body, port)
        finally:
            if port in self._busy:
                self._busy[port] -= 1

    async def _follow(self, output: asyncio.StreamReader, _: asyncio.StreamWriter) -> None:
        port = int(await output.readuntil())
        self._busy[port] = 0
        self.has_started.set()
        try:
            await output.read()
        finally:
            del self._busy[port]

    async def _forward(self, request: web.Request, body: Body, port: int) -> web.StreamResponse:
        path, query = request.rel_url.raw_path, request.rel_url.raw_query_string
        url = URL.build(
            scheme="http", host=_LOOPBACK, port=port, path=path, query_string=query, encoded=True
        )
        headers, response = _end_to_end(request.headers), None
        headers["X-Forwarded-For"], headers["X-Forwarded-Proto"] = (
            request.remote or "",
            self._scheme,
        )
        if body.size:
            headers["Content-Length"] = str(body.size)
        try:
            async with self._session.request(
                request.method,
                url,
                headers=headers,
                data=body.handed_over() if body.size > SMALL_BODY else bytes(body) or None,
                allow_redirects=False,
            ) as reply:
                response = web.StreamResponse(
                    status=reply.status, headers=_end_to_end(reply.headers)
                )
                if request.version < (1, 1):
                    # It has no other way to mark where a streamed reply ends.
                    response.force_close()
                await response.prepare(request)
                async for piece in reply.content.iter_any():
                    async with asyncio.timeout(SILENCE_SECONDS):
                        await response.write(piece)
        except (ClientError, TimeoutError, ConnectionError) as error:
            if response is None:
                raise Busy("The server is restarting. It is safe to retry.") from error
            # Or half of an export would look like the whole.
            if request.transport:
                request.transport.abort()
        return response


def run_back_office(channel: socket.socket) -> None:
    """The child's side. It sends its port when it is ready."""
    exit_with_parent(channel.recv)
    prepare_to_serve()
    lower_priority(BACK_OFFICE)
    listener = socket.create_server((_LOOPBACK, 0))
    server = waitress.create_server(
        _application,
        sockets=[listener],
        threads=max(THREADS // settings.BACK_OFFICE_PROCESSES, FEWEST_THREADS),
        ident=None,
        trusted_proxy=_LOOPBACK,
        trusted_proxy_headers={"x-forwarded-for", "x-forwarded-proto"},
        asyncore_use_poll=True,
        connection_limit=2 * MOST_WAITING,
        # The front has the limit, and its own words for it.
        max_request_body_size=2 * LARGEST_BODY,
        # Past this a body would go to a temporary file, card numbers and all.
        inbuf_overflow=2 * LARGEST_BODY + 1,
        recv_bytes=256 * 1024,
    )
    channel.sendall(b"%d\n" % listener.getsockname()[1])
    server.run()


def _application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """Neither Django nor waitress leaves out the body after HEAD, and it would pass for a reply."""
    response = django_handler()(environ, start_response)
    if environ["REQUEST_METHOD"] != "HEAD":
        return response
    response.close()
    return []


def _end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    return CIMultiDict(each for each in headers.items() if each[0].lower() not in _HOP_BY_HOP)
