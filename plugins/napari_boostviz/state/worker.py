"""The one way that the plugin works in the background."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from psygnal import Signal

from boostviz.errors import BoostvizError

Callback = Callable[[Any], object]

_CLOSING_SECONDS = 2
# After each call into Qt or OpenGL, the GUI thread may wait this long for a job that is running
# Python code, as numba's compiler does. The usual 5 ms adds up over the calls of one frame.
_SWITCH_SECONDS, _USUAL_SWITCH_SECONDS = 5e-4, sys.getswitchinterval()
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Work:
    work: Callable[[], Any]
    on_done: Callback | None
    on_yield: Callback | None
    on_error: Callback | None
    delay: float = 0
    notify: bool = True
    cancelled: threading.Event = field(default_factory=threading.Event)
    unseen: list[Any] = field(default_factory=list)


class Worker:
    """Runs jobs in named lanes: one at a time in each lane, and the latest request wins.

    Call it from the GUI thread only. `post` hands a callable to that thread, and every callback
    arrives that way. napari's own workers lose a `RuntimeError` and cannot queue, hence this.
    """

    failed = Signal(str)

    def __init__(self, post: Callable[[Callable[[], None]], object]) -> None:
        self._post = post
        self._running: dict[str, tuple[_Work, threading.Thread]] = {}
        self._waiting: dict[str, _Work] = {}
        self._lock = threading.Lock()
        self._closed = False

    def run(
        self,
        lane: str,
        work: Callable[[], Any],
        on_done: Callback | None = None,
        *,
        on_yield: Callback | None = None,
        on_error: Callback | None = None,
        interrupt: bool = True,
        notify: bool = True,
        delay: float = 0,
    ) -> None:
        """Call `work` on the lane's thread, in place of any job that has yet to start there.

        If `work` returns a generator, it is run to its end and can be cancelled at each yield;
        `on_yield` skips to the newest value when the GUI falls behind. A job that is under way is
        cancelled, or with `interrupt=False` may finish and report first. A failure goes as one
        line to `on_error` and then, with `notify`, to `failed`.
        """
        if self._closed:
            return
        if interrupt:
            self.cancel(lane)
        self._waiting[lane] = _Work(work, on_done, on_yield, on_error, delay, notify)
        self._start_next(lane)

    def later(
        self, lane: str, seconds: float, call: Callable[[], object], *, interrupt: bool = True
    ) -> None:
        """Call back on the GUI thread after a pause, which a new request starts afresh."""
        self.run(lane, lambda: None, lambda _: call(), interrupt=interrupt, delay=seconds)

    def cancel(self, lane: str) -> None:
        """Stop the lane's job at its next yield. None of its callbacks run after this."""
        self._waiting.pop(lane, None)
        if lane in self._running:
            self._running[lane][0].cancelled.set()

    def busy(self, lane: str) -> bool:
        return lane in self._running

    def report(self, value: Any) -> None:
        """In place of a yield, for a job that is told of its progress by a callback."""
        job = next(
            job for job, own in [*self._running.values()] if own is threading.current_thread()
        )
        if job.cancelled.is_set():
            raise CancelledError
        self._pass_on(job, value)

    def waiting(self, lane: str) -> bool:
        """Whether a job has yet to start in this lane."""
        return lane in self._waiting

    def wait(self, lane: str, seconds: float) -> None:
        """Block until the lane's thread ends. Only for closing down."""
        if lane in self._running:
            self._running[lane][1].join(seconds)

    def close(self) -> None:
        """Cancel everything and accept no more."""
        self._closed = True
        sys.setswitchinterval(_USUAL_SWITCH_SECONDS)
        for lane in self._running:
            self.cancel(lane)
        # A thread that is still inside a kernel when the interpreter ends can crash it.
        end = time.monotonic() + _CLOSING_SECONDS
        for lane in self._running:
            self.wait(lane, max(0, end - time.monotonic()))

    def _start_next(self, lane: str) -> None:
        if lane not in self._running and lane in self._waiting:
            job = self._waiting.pop(lane)
            # A daemon, so that a long step never keeps a closed window's process alive.
            thread = threading.Thread(target=self._work, args=(lane, job), name=lane, daemon=True)
            self._running[lane] = job, thread
            thread.start()
        sys.setswitchinterval(_SWITCH_SECONDS if self._running else _USUAL_SWITCH_SECONDS)

    def _work(self, lane: str, job: _Work) -> None:
        result, problem = None, None
        try:
            if not job.cancelled.wait(job.delay):
                result = job.work()
            if isinstance(result, Generator):
                result = self._exhaust(job, result)
        except CancelledError:
            pass
        except BoostvizError as error:
            problem = str(error)
        except BaseException as error:
            if not job.cancelled.is_set():
                _log.exception("Background job %r failed", lane)
            problem = f"Unexpected {type(error).__name__} in {lane}: {error}"
        if not self._closed:
            self._post(partial(self._finish, lane, job, result, problem))

    def _exhaust(self, job: _Work, steps: Generator[Any, None, Any]) -> Any:
        while not job.cancelled.is_set():
            try:
                value = next(steps)
            except StopIteration as end:
                return end.value
            self._pass_on(job, value)
        steps.close()
        return None

    def _pass_on(self, job: _Work, value: Any) -> None:
        with self._lock:
            posted, job.unseen = bool(job.unseen), [value]
        if not posted and not job.cancelled.is_set():
            self._post(partial(self._deliver, job))

    def _deliver(self, job: _Work) -> None:
        with self._lock:
            value = job.unseen.pop()
        if job.on_yield and not job.cancelled.is_set():
            job.on_yield(value)

    def _finish(self, lane: str, job: _Work, result: Any, problem: str | None) -> None:
        del self._running[lane]
        try:
            if job.cancelled.is_set():
                return
            if problem is not None:
                if job.on_error:
                    job.on_error(problem)
                if job.notify:
                    self.failed.emit(problem)
            elif job.on_done:
                job.on_done(result)
        finally:
            self._start_next(lane)
