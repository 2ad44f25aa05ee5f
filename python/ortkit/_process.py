"""Stopping work, and what becomes of it when the interpreter exits or forks."""

from __future__ import annotations

import atexit
import contextlib
import os
import signal
import threading
import weakref
from collections.abc import Iterator
from typing import Protocol

from . import _native
from ._errors import Error, Finding


class Stop:
    """Ends the calls that it is given to with `cancelled`, once the node that is running has finished.

    Any thread may request it. It stays requested, so later calls with it fail at once.
    """

    def __init__(self) -> None:
        self._native = _native.Stop()

    def request(self) -> None:
        """Asks for the stop, and returns at once."""
        self._native.request()

    @property
    def requested(self) -> bool:
        """Whether `request` has been called."""
        return self._native.requested()


def native_stop(stop: Stop | None) -> _native.Stop | None:
    if stop is None:
        return None
    if not isinstance(stop, Stop):
        raise TypeError(f"stop must be an ortkit.Stop, but is {stop!r}")
    return stop._native


def after_quiet_interrupt() -> None:
    """The native module calls this before it repeats a run whose Ctrl-C raised nothing.

    The handler of `asyncio.run` only cancels the main task, which would not notice until the run's end.
    """
    handler = getattr(signal.getsignal(signal.SIGINT), "func", None)
    if getattr(handler, "__module__", None) == "asyncio.runners":
        import asyncio

        raise asyncio.CancelledError


class Resident(Protocol):
    """Something that may own threads."""

    def _at_exit(self) -> None: ...

    def _after_fork(self, idle: bool) -> None:
        """Called in the child. `idle` says that no other thread was inside the library."""


residents: weakref.WeakSet[Resident] = weakref.WeakSet()
registry = threading.RLock()

# ONNX Runtime's shared threads start with the first session, and a fork leaves them behind for good.
has_loaded = False
lost_shared_threads = False

loads_in_progress: set[object] = set()
forked_during_load = False


def register(resident: Resident) -> None:
    with registry:
        residents.add(resident)


def broken_by_fork(summary: str, *fix: str) -> Error:
    spawn = "start workers with multiprocessing.get_context('spawn')"
    return Error([Finding("runtime-conflict", "fork", summary, fix=(*fix, spawn))])


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """Spans a load, which takes locks that belong to the whole process."""
    global has_loaded
    if forked_during_load:
        summary = "this process was forked while another thread was loading a model, so it cannot load one"
        raise broken_by_fork(summary, "fork before or after the load")
    has_loaded = True
    load = object()
    try:
        loads_in_progress.add(load)
        yield
    finally:
        loads_in_progress.discard(load)


class LastExitHandler:
    """Acts after every `atexit` function, since those may still run models: when `atexit` lets go of it."""

    called = False

    def __call__(self) -> None:
        self.called = True  # it is also let go of by multiprocessing, at the start of a child

    def __del__(self) -> None:
        if not self.called:
            return
        _native.begin_exit()  # first, so that no pool starts work after the list has been taken
        try:
            with registry:
                remaining = list(residents)
            for resident in remaining:
                resident._at_exit()
        finally:
            _native.wait_for_calls()


def after_fork() -> None:
    global forked_during_load, lost_shared_threads, registry
    forked_during_load = bool(loads_in_progress)
    registry = threading.RLock()
    lost_shared_threads = has_loaded
    idle = _native.is_idle()
    _native.begin_process(threading.get_ident())
    for resident in list(residents):
        resident._after_fork(idle)


_native.begin_process(threading.main_thread().ident or 0)
atexit.register(LastExitHandler())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=after_fork)
