"""The process that holds every connection. It waits for nothing, and passes each request on."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from django.conf import settings
from django.core.handlers.exception import response_for_exception
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import Resolver404, resolve
from django.utils.cache import add_never_cache_headers
from rest_framework.exceptions import APIException

from reviewqueue.api.problems import handle_exception
from reviewqueue.errors import Busy, Refusal
from reviewqueue.server import bodies
from reviewqueue.server.back_office import LONGEST_HEADER, BackOffice
from reviewqueue.server.checkout import FOR_THE_BACK_OFFICE, Checkout
from reviewqueue.server.messages import SCHEME, Message, Reply, django_handler
from reviewqueue.server.processes import prepare_to_serve
from reviewqueue.web.failures import failure_page
from reviewqueue.web.middleware import note_request

T = TypeVar("T")

# Answered here, so that they tell of this server whatever its other processes are doing.
OWN_PATHS = ("/healthz", "/readyz", "/metrics")
# Longer than a load balancer's usual minute, so that it is the one to close a connection.
IDLE_SECONDS = 75
# With much history to load, the back office scores payments until checkout is ready.
CHECKOUT_START_SECONDS = 5
SHUTDOWN_SECONDS = 5


class Front:
    def __init__(self, scheme: str) -> None:
        self._checkout = Checkout(settings.PROCESSES)
        self._back_office = BackOffice(settings.BACK_OFFICE_PROCESSES, scheme)
        self._held = bodies.HeldBodies(bodies.MOST_HELD)
        self._held_with_no_key = bodies.HeldBodies(bodies.MOST_HELD_WITH_NO_KEY)
        self._threads = ThreadPoolExecutor(4)
        self.app = web.Application()
        self.app[SCHEME] = scheme
        self.app.router.add_route("*", r"/{path:[\s\S]*}", self._answer, expect_handler=_not_yet)
        self.app.cleanup_ctx.append(self._with_children)
        self.app.on_response_prepare.append(_name_no_software)

    def serve(self, listener: socket.socket) -> None:
        """Until it is interrupted or told to stop."""
        logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
        web.run_app(
            self.app,
            sock=listener,
            backlog=socket.SOMAXCONN,
            print=None,
            access_log=None,
            keepalive_timeout=IDLE_SECONDS,
            shutdown_timeout=SHUTDOWN_SECONDS,
            auto_decompress=False,
            max_line_size=LONGEST_HEADER,
            max_field_size=LONGEST_HEADER,
            max_headers=64,
        )

    async def _with_children(self, _: web.Application) -> AsyncIterator[None]:
        parts = [asyncio.create_task(each.run()) for each in (self._checkout, self._back_office)]
        await asyncio.to_thread(prepare_to_serve)
        await self._back_office.has_started.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._checkout.has_started.wait(), CHECKOUT_START_SECONDS)
        yield
        for each in parts:
            each.cancel()
        await asyncio.wait(parts)

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        if request.path in OWN_PATHS:
            return await self._answer_here(request)
        started, match = time.perf_counter(), None
        try:
            response = await self._pass_on(request)
        except Exception as error:
            response = Reply.of(_refused(Message.of(request).for_django(), error)).for_aiohttp()
            # Or the next request would be taken for the rest of this one's body.
            if not request.content.is_eof():
                response.force_close()
        with suppress(Resolver404):
            match = resolve(request.path)
        note_request(match, response.status, started)
        return response

    async def _answer_here(self, request: web.Request) -> web.Response:
        response = await self._in_django(django_handler().get_response, request)
        is_ready = self._checkout.running and self._back_office.running
        if request.path == "/readyz" and response.status_code == 200 and not is_ready:
            return web.json_response({"status": "the server is starting"}, status=503)
        return Reply.of(response).for_aiohttp()

    async def _pass_on(self, request: web.Request) -> web.StreamResponse:
        size, body = request.content_length, bodies.Body(request)
        if size is None or size <= bodies.SMALL_BODY:
            await bodies.invite_body(request)
            if await body.read(bodies.SMALL_BODY):
                if request.path == "/api/v1/score" and self._checkout.running:
                    reply = await self._checkout.answer(Message.of(request, bytes(body)))
                    if reply.status != FOR_THE_BACK_OFFICE:
                        return reply.for_aiohttp()
                return await self._back_office.answer(request, body)
        most = await self._in_django(bodies.allowed_bytes, request)
        if size and size > most:
            raise bodies.over_the_limit(most)
        held = self._held_with_no_key if request.path == bodies.STRIPE_PATH else self._held
        with held.room_for(size or most):
            if size:
                await bodies.invite_body(request)
            if not await body.read(most):
                raise bodies.over_the_limit(most)
            return await self._back_office.answer(request, body)

    async def _in_django(self, work: Callable[[HttpRequest], T], request: web.Request) -> T:
        def in_thread(message: Message) -> T:
            close_old_connections()
            return work(message.for_django())

        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, in_thread, Message.of(request))


def _refused(request: HttpRequest, error: Exception) -> HttpResponse:
    """Call while handling the error."""
    if not isinstance(error, Refusal | APIException):
        return response_for_exception(request, error)
    if isinstance(error, bodies.SignedOut) and "Form-User" in request.headers:
        response: HttpResponse = JsonResponse({"signed_out": True, "other_user": ""})
    elif isinstance(error, Refusal) and not request.path.startswith("/api/"):
        response = failure_page(error.http_status, str(error))
    else:
        response = handle_exception(error, None)
    if isinstance(error, Busy):
        response["Retry-After"] = "1"
    add_never_cache_headers(response)
    return response


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A request that is not HTTP gets a 400, and anyone could fill the log with them."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


async def _not_yet(request: web.Request) -> None:
    """A body is invited only once it is known to be wanted."""


async def _name_no_software(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.popall("Server", None)
