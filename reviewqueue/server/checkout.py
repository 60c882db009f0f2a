"""Single payments, in processes that do nothing else.

Those that arrive while a process is busy wait at the front, and then go to it as one group.
"""

import asyncio
import logging
import pickle
import socket
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

from django.core.handlers.exception import response_for_exception
from django.db import OperationalError, close_old_connections
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from reviewqueue.api.problems import handle_exception
from reviewqueue.api.score import GATHERED, replies_for
from reviewqueue.database.priority import is_checkout
from reviewqueue.database.remembering import reading_once
from reviewqueue.database.traces import shorten_wal
from reviewqueue.errors import Busy, Refusal
from reviewqueue.pipeline.single_payments import prepare_to_score
from reviewqueue.pipeline.single_rows import SentRow, SinglePayment, check_singles
from reviewqueue.server.messages import Message, Reply, django_handler
from reviewqueue.server.processes import keep_running, prepare_to_serve

logger = logging.getLogger(__name__)

PART = "checkout"
LARGEST_GROUP, MOST_WAITING = 64, 256
# If the oldest has waited this long, a newcomer would too, and its sender had better know now.
LONGEST_WAIT_SECONDS, GIVING_UP_SECONDS = 2, 10
PREPARE_SECONDS = 0.5
# The reply to a payment that would hold up the rest. No sender sees it.
FOR_THE_BACK_OFFICE = HTTPStatus.MISDIRECTED_REQUEST
_LENGTH_BYTES = 8
_FULL = "More payments have come than this server can score. It is safe to retry."


class Checkout:
    """The front's side."""

    def __init__(self, processes: int) -> None:
        self._processes, self.running = processes, 0
        self._waiting: deque[tuple[float, Message, asyncio.Future[Reply]]] = deque()
        self._idle: list[asyncio.Event] = []
        self.has_started = asyncio.Event()

    async def run(self) -> None:
        await keep_running(PART, self._processes, run_checkout, self._feed)

    async def answer(self, message: Message) -> Reply:
        now = time.monotonic()
        is_late = self._waiting and now - self._waiting[0][0] > LONGEST_WAIT_SECONDS
        if is_late or len(self._waiting) >= MOST_WAITING * self.running:
            raise Busy(_FULL)
        reply = asyncio.Future[Reply]()
        self._waiting.append(entry := (now, message, reply))
        if self._idle:
            self._idle.pop().set()
        await asyncio.wait([reply], timeout=GIVING_UP_SECONDS)
        if not reply.done() and entry in self._waiting:
            self._waiting.remove(entry)
            raise Busy(_FULL)
        return await reply

    async def _feed(self, output: asyncio.StreamReader, input: asyncio.StreamWriter) -> None:
        # Its first reply, to no request, says that its history is loaded.
        await _receive(output)
        self.running += 1
        self.has_started.set()
        group, arrival = [], asyncio.Event()
        # Always being read, so that its end is noticed at once.
        replies = asyncio.ensure_future(_receive(output))
        replies.add_done_callback(lambda _: arrival.set())
        try:
            while not replies.done():
                if not (group := self._next_group()):
                    self._idle.append(arrival)
                    arrival.clear()
                    await arrival.wait()
                    continue
                input.write(_framed([message for message, _ in group]))
                for (_, waiting), reply in zip(group, await replies, strict=True):
                    if not waiting.done():
                        waiting.set_result(reply)
                replies = asyncio.ensure_future(_receive(output))
                replies.add_done_callback(lambda _: arrival.set())
            await replies
        finally:
            replies.cancel()
            self.running -= 1
            self._idle = [each for each in self._idle if each is not arrival]
            while not self.running and self._waiting:
                group += self._next_group()
            for _, waiting in group:
                if not waiting.done():
                    waiting.set_exception(Busy("The server is restarting. It is safe to retry."))

    def _next_group(self) -> list[tuple[Message, asyncio.Future[Reply]]]:
        size = min(len(self._waiting), LARGEST_GROUP)
        return [self._waiting.popleft()[1:] for _ in range(size)]


def run_checkout(channel: socket.socket) -> None:
    """The child's side. It ends when the front closes their channel."""
    requests = channel.makefile("rb")
    _prepare()
    prepare_to_serve()
    threading.Thread(target=_stay_prepared, daemon=True).start()
    # So that even counting a sender's requests stands in no queue.
    is_checkout.set(True)
    group: list[Message] = []
    with suppress(ConnectionError, EOFError, pickle.UnpicklingError):
        while True:
            channel.sendall(_framed(answer_together(group)))
            group = pickle.loads(requests.read(int.from_bytes(requests.read(_LENGTH_BYTES))))


def answer_together(group: Sequence[Message]) -> list[Reply]:
    """Each goes through Django as any request does, and those that pass are scored as one."""
    close_old_connections()
    responses: list[HttpResponseBase] = []
    passed: dict[int, tuple[HttpRequest, SentRow]] = {}
    with reading_once():
        for place, message in enumerate(group):
            request = message.for_django({GATHERED: (gathered := list[SentRow]())})
            responses.append(django_handler().get_response(request))
            if gathered:
                passed[place] = request, gathered[0]
    for place, response in zip(passed, _answered(list(passed.values())), strict=True):
        for name, value in responses[place].items():
            response.setdefault(name, value)
        responses[place] = response
    return list(map(Reply.of, responses))


def _answered(sent: Sequence[tuple[HttpRequest, SentRow]]) -> Sequence[HttpResponseBase]:
    try:
        return _scored([row for _, row in sent])
    except Exception as error:
        if len(sent) > 1 and not isinstance(error, OperationalError):
            # One payment's fault must not be its neighbours'.
            return [response for each in sent for response in _answered([each])]
        if isinstance(error, Refusal):
            return [handle_exception(error, None)]
        return [response_for_exception(request, error) for request, _ in sent]


def _scored(sent: Sequence[SentRow]) -> list[HttpResponse]:
    responses: dict[int, HttpResponse] = {}
    quick: dict[int, SinglePayment] = {}
    for place, each in enumerate(check_singles(sent)):
        if isinstance(each, Refusal):
            responses[place] = handle_exception(each, None)
        elif each.is_slow_here:
            responses[place] = HttpResponse(status=FOR_THE_BACK_OFFICE)
        else:
            quick[place] = each
    responses |= zip(quick, replies_for(list(quick.values())) if quick else [], strict=True)
    return [responses[place] for place in range(len(sent))]


def _prepare() -> None:
    try:
        close_old_connections()
        prepare_to_score()
        shorten_wal()
    except Exception as error:
        logger.warning("Checkout could not be prepared, and will be again: %s", error)
        time.sleep(1)


def _stay_prepared() -> None:
    while True:
        time.sleep(PREPARE_SECONDS)
        _prepare()


def _framed(value: object) -> bytes:
    content = pickle.dumps(value)
    return len(content).to_bytes(_LENGTH_BYTES) + content


async def _receive(output: asyncio.StreamReader) -> list[Reply]:
    length = int.from_bytes(await output.readexactly(_LENGTH_BYTES))
    replies: list[Reply] = pickle.loads(await output.readexactly(length))
    return replies
