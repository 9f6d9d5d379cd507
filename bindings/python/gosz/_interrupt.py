"""Lets Ctrl-C end a long call. Python handles a signal only in its main thread, and only while that is not in C."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from ._library import check, library

T = TypeVar("T")

# Work on fewer bytes is over in a moment with any codec, and would feel the cost of a thread.
_LONG = 1 << 20


def interruptible(work: Callable[[], T], size: int, *, writes_callers_memory: bool = False) -> T:
    """Return what work on `size` bytes returns, or raise what a signal's handler raises meanwhile.

    The library then stops after the chunks that it has begun. Those keep their buffers alive and finish unseen, unless
    they write to memory that the caller will use again.
    """
    if size < _LONG or threading.current_thread() is not threading.main_thread():
        return work()

    stop = ctypes.c_int()
    outcome: Future[T] = Future()

    def run() -> None:
        if not outcome.set_running_or_notify_cancel():
            return
        try:
            check(library().gosz_stop_on(stop))
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - The waiting thread raises it.
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="gosz", daemon=True).start()
        # A signal that lands on another thread does not wake this one.
        while not outcome.done():
            wait([outcome], timeout=0.1)
    except BaseException:
        stop.value = 1
        if not outcome.cancel() and writes_callers_memory:
            wait([outcome])
        raise
    return outcome.result()
