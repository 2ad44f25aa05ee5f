from __future__ import annotations

import contextlib
import itertools
import logging
import math
import queue
import sys
import threading
import time
import weakref
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from . import _native, _process
from ._errors import Error, Finding, invalid_option
from ._hints import Self
from ._options import position
from ._session import Session
from ._values import names_of

FOREVER = 1e9  # seconds; the native clock would overflow at ten times this


def seconds(option: str, given: float) -> float:
    if math.isnan(given):
        raise invalid_option(option, f"{option} must be a number of seconds, but is nan")
    return max(-FOREVER, min(given, FOREVER))


@dataclass(frozen=True, kw_only=True)
class Batching:
    """Joins requests whose shapes match into one run, and gives each caller its own rows of the result.

    Attributes:
        max_rows: The most rows in a joined run.
        max_delay: The most seconds that a request waits for others to join it.
        axes: An input's batch axis, or None to pass it whole. By default it is the free dimension with
            "batch" in its name, or else the first free one.
        sample: A typical request, for the check that the model keeps rows apart.
    """

    max_rows: int = 8
    max_delay: float = 0.001
    axes: Mapping[str, int | None] = field(default_factory=dict)
    sample: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class PoolStats:
    """A pool's counters. `accepted` is the sum of the six that follow it.

    Attributes:
        refused: Calls of `submit` that raised.
        runs: Of the model. With batching, fewer than the requests.
        p50: Like `p90`, `p99` and `slowest`, seconds from `submit` to a successful answer.
    """

    accepted: int
    queued: int
    running: int
    succeeded: int
    failed: int
    cancelled: int
    timed_out: int
    refused: int
    runs: int
    replayed: int
    p50: float
    p90: float
    p99: float
    slowest: float


class Request(Future[dict[str, Any]]):
    """It counts as pending until it is answered, so that `cancel` can stop even a run that has begun."""

    def __init__(self, inputs: dict[str, _native.Value], timeout: float | None) -> None:
        super().__init__()
        self._inputs = inputs
        self._deadline = None if timeout is None else time.monotonic() + max(0, seconds("timeout", timeout))
        self._stop = _native.Stop()

    def cancel(self) -> bool:
        self._stop.request()
        return super().cancel()


class Courier:
    """Takes requests to the native pool and answers back. Its thread keeps it alive until it is closed."""

    def __init__(self, native: _native.Pool, sessions: list[Session]) -> None:
        self.native = native
        self.sessions = sessions
        self.pending: dict[int, Request] = {}
        self.numbers = itertools.count()
        self.closed = self.forked = False
        self.waiting: dict[Request, bool] = {}  # at the door; whoever pops one answers for it
        self.door: queue.SimpleQueue[Request | None] | None = None
        self.lock = threading.RLock()
        self.finished = threading.Event()  # Ctrl-C during a thread's join can mark it as ended
        self.thread = threading.Thread(target=self.deliver, name="ortkit-pool", daemon=True)
        _process.register(self)
        self.thread.start()

    def check_process(self) -> None:
        if self.forked:
            summary = "the pool was made before a fork, and its workers are not in this process"
            raise invalid_option("pool", summary, "make a Pool in each process")

    def check_open(self) -> None:
        self.check_process()
        if self.closed:
            raise Error([Finding("cancelled", "pool", "the pool was shut down")])

    def send_later(self, request: Request) -> None:
        """Waits for room on a daemon thread. The exit would join an executor's before it cancels the pool."""
        self.check_process()
        with self.lock:
            self.check_open()
            if self.door is None:
                door: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
                threading.Thread(target=self.admit, args=[door], name="ortkit-pool-door", daemon=True).start()
                self.door = door
            self.waiting[request] = True
            self.door.put(request)

    def admit(self, door: queue.SimpleQueue[Request | None]) -> None:
        while request := door.get():
            try:
                if self.waiting.pop(request, False):
                    self.send(request)
            except Exception as error:
                with contextlib.suppress(InvalidStateError):  # it was cancelled
                    request.set_exception(error)
        self.native.close()

    def expire(self, request: Request) -> None:
        if self.waiting.pop(request, False):
            finding = Finding("timeout", "pool", "the request's time ran out while it waited for room")
            with contextlib.suppress(InvalidStateError):
                request.set_exception(Error([finding]))

    def send(self, request: Request) -> None:
        inputs, request._inputs = request._inputs, {}
        timeout = None if request._deadline is None else request._deadline - time.monotonic()
        number = next(self.numbers)
        self.pending[number] = request
        try:
            self.native.submit(number, inputs, timeout, request._stop)
        except BaseException:
            self.pending.pop(number, None)
            request._stop.request()  # Ctrl-C may have come just after it was accepted
            raise

    def deliver(self) -> None:
        try:
            while answers := self.native.take():
                answers.reverse()
                while answers:  # so that nothing here keeps an output alive
                    try:
                        self.answer(*answers.pop())
                    except BaseException:  # a future catches only its callbacks' Exception
                        logging.getLogger("ortkit").exception("a callback of a pool's future raised")
        finally:
            self.finished.set()

    def answer(self, number: int, outcome: dict[str, Any] | BaseException) -> None:
        request = self.pending.pop(number, None)
        if request is None:
            return
        if request._stop.requested():
            request.cancel()  # the canceller may not have got this far yet
        if not request.set_running_or_notify_cancel():
            return
        if isinstance(outcome, BaseException):
            request.set_exception(outcome)
        else:
            request.set_result(outcome)

    def close(self, cancel: bool = False) -> None:
        if self.forked:
            return
        with self.lock:
            self.closed = True
            if self.door is not None:
                self.door.put(None)  # which closes the pool, after those who are waiting
        if cancel or self.door is None:
            self.native.close()
        if cancel:
            self.native.cancel()

    def _at_exit(self) -> None:
        self.close(cancel=True)

    def _after_fork(self, idle: bool) -> None:
        if not self.forked:
            _native.leak(self.native)
        self.forked = True


class Pool:
    """Runs requests from any number of threads or tasks, on workers that share a session's weights.

    On the CPU, open the session with `threads=1`. Leaving a `with` block finishes every request, or cancels
    them after an exception. A pool that is dropped finishes them too; the interpreter's exit cancels them.

    Args:
        session: One, or for several devices, sessions of one model that take requests from one queue.
        workers: Threads for each session. With 0, a session on the CPU gets one a core, and any other one.
        capacity: The most requests that wait for a worker.
        when_full: Whether a further request waits for room, or is refused with `limit-exceeded`.
        outputs: The names to compute. All by default.
        batching: Join requests into larger runs.
    """

    def __init__(
        self,
        session: Session | Iterable[Session],
        *,
        workers: int = 0,
        capacity: int = 1024,
        when_full: Literal["block", "refuse"] = "block",
        outputs: Iterable[str] | None = None,
        batching: Batching | None = None,
    ) -> None:
        sessions = [session] if isinstance(session, Session) else list(session)
        if not sessions or not all(isinstance(one, Session) for one in sessions):
            raise invalid_option("sessions", f"a pool needs one or more sessions, but got {session!r}")
        natives = [one._native for one in sessions]
        self._convert = sessions[0]._convert
        options = _native.PoolOptions()
        options.workers, options.capacity, options.outputs = workers, capacity, names_of(outputs)
        if position("pool.when_full", when_full, ["block", "refuse"]):
            options.refuse_when_full()
        if batching is not None:
            delay = round(seconds("batching.max_delay", batching.max_delay) * 1e6)
            options.set_batching(
                batching.max_rows, delay, dict(batching.axes), self._convert(batching.sample)
            )
        self._room = capacity if when_full == "block" else math.inf
        self._courier = Courier(_native.Pool(natives, options), sessions)
        weakref.finalize(self, self._courier.close).atexit = False

    def submit(self, inputs: Mapping[str, Any], *, timeout: float | None = None) -> Future[dict[str, Any]]:
        """Queues a request, whose inputs are not copied and must not change until it is answered.

        The future's `cancel` takes it from the queue or stops its run. After `timeout` seconds it fails with
        `timeout`. This call raises only if the request is not accepted.
        """
        request = Request(self._convert(inputs), timeout)
        self._courier.check_open()
        self._courier.send(request)
        return request

    async def run(self, inputs: Mapping[str, Any], *, timeout: float | None = None) -> dict[str, Any]:
        """`submit` for asyncio. It never blocks the loop, and cancelling the task cancels the request."""
        import asyncio

        request = Request(self._convert(inputs), timeout)
        courier, alarm = self._courier, None
        try:
            if len(courier.pending) < self._room and not courier.waiting:
                courier.check_open()
                courier.send(request)
            else:
                courier.send_later(request)
                if request._deadline is not None:
                    left = request._deadline - time.monotonic()
                    alarm = asyncio.get_running_loop().call_later(left, courier.expire, request)
            return await asyncio.wrap_future(request)
        except asyncio.CancelledError:
            request.cancel()
            raise
        finally:
            if alarm is not None:
                alarm.cancel()

    def shutdown(self, wait: bool = True, *, cancel: bool = False) -> None:
        """Accepts no more requests, and finishes the rest, or with `cancel` fails them with `cancelled`.

        With `wait`, it returns once all are answered. Ctrl-C meanwhile cancels them.
        """
        if self._courier.forked or sys.is_finalizing():  # its threads are gone
            return
        self._courier.close(cancel)
        if not wait or threading.current_thread() is self._courier.thread:
            return
        try:
            self._courier.finished.wait()
        except BaseException:
            self._courier.close(cancel=True)
            raise

    def stats(self) -> PoolStats:
        """The counters at this instant, since the pool was made."""
        self._courier.check_process()
        return self._courier.native.stats()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.shutdown(cancel=kind is not None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        import asyncio

        try:
            await asyncio.to_thread(self.shutdown, cancel=kind is not None)
        except asyncio.CancelledError:
            self.shutdown(wait=False, cancel=True)
            raise

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Pool cannot be copied or pickled: pickle its session")
