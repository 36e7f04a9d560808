"""When optional work must stop: at the end of the budget, or at Ctrl-C."""

import _thread
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_GRACE = 0.05  # of the budget: how long a fit that has begun may run past it


class _Overdue(BaseException):
    """Stops a fit as Ctrl-C would, so that no model's own handler catches it."""


class Clock:
    def __init__(self, budget: float | None = None) -> None:
        self.started = time.time()
        self.deadline = None if budget is None else self.started + budget
        self._end = self.deadline or math.inf  # which no block moves
        self.interrupted = False
        self.left_out: list[str] = []  # the stages that were cut short
        self._fitting = False
        self._timer_rang = False  # so the next signal is the timer's, and no Ctrl-C
        self._stop: BaseException | None = None  # what was raised to stop the fits under way

    @property
    def seconds_left(self) -> float:
        return math.inf if self.deadline is None else self.deadline - time.time()

    @property
    def budget_left(self) -> float:
        """Also inside `without_budget`."""
        return self._end - time.time()

    def leave_out(self, stage: str) -> None:
        if stage not in self.left_out:
            self.left_out.append(stage)

    @contextmanager
    def reserving(self, share: float) -> Iterator[None]:
        """Keeps this share of the time that is left for the work after the block."""
        deadline = self.deadline
        self.deadline = deadline and deadline - share * max(self.seconds_left, 0)
        try:
            yield
        finally:
            self.deadline = deadline

    @property
    def over(self) -> bool:
        return self.interrupted or (self.deadline is not None and time.time() > self.deadline)

    @contextmanager
    def without_budget(self) -> Iterator[None]:
        """For work that a budget never drops. It still counts towards it, and Ctrl-C still ends it."""
        deadline, self.deadline = self.deadline, None
        try:
            yield
        finally:
            self.deadline = deadline

    @contextmanager
    def deferring_ctrl_c(self) -> Iterator[None]:
        """Lets a first Ctrl-C stop the fits, but not the arithmetic that reports on those that finished."""
        if not _gets_ctrl_c(signal.default_int_handler):
            yield
            return
        signal.signal(signal.SIGINT, self._interrupt)
        # Python prints what is raised in a finalizer or a ctypes callback, and goes on.
        report = sys.unraisablehook
        sys.unraisablehook = lambda error: None if error.exc_type is _Overdue else report(error)
        try:
            yield
        finally:
            sys.unraisablehook = report
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """Ctrl-C ends this block at once."""
        try:
            self._stop, self._fitting = None, True
            yield
            self.raise_if_stopped()
        finally:
            self._fitting = False

    def run(self, fits: Callable[[], object], *, optional: bool) -> None:
        """Calls `fits`. Ctrl-C or the end of the budget stops optional ones at once, and the run goes on."""
        timer = self._timer() if optional else None
        try:
            with self.fitting():
                if timer:
                    timer.start()
                fits()
        except BaseException as error:
            # A library may pass on the timer's exception as another: CatBoost makes it a KeyboardInterrupt.
            if not isinstance(self._stop, _Overdue):
                if not (optional and isinstance(error, KeyboardInterrupt)):
                    raise
                self.interrupted = True
        finally:
            self._fitting = False
            if timer:
                timer.cancel()
                timer.join()

    def raise_if_stopped(self) -> None:
        """A library may swallow the exception that stops it, and hand back a failure or half a fit."""
        if self._stop is not None:
            raise self._stop

    def _timer(self) -> threading.Timer | None:
        if self.deadline is None or not _gets_ctrl_c(self._interrupt):
            return None
        return threading.Timer(max(self.seconds_left, 0) + _GRACE * (self.deadline - self.started), self._call_time)

    def _call_time(self) -> None:
        self._timer_rang = True
        _thread.interrupt_main()

    def _interrupt(self, *_: object) -> None:
        stop: BaseException
        if self._timer_rang:
            stop, again, self._timer_rang = _Overdue(), False, False
        else:
            stop, again, self.interrupted = KeyboardInterrupt(), self.interrupted, True
        if again or self._fitting:
            self._stop = stop
            raise stop


def _gets_ctrl_c(handler: object) -> bool:
    """Only the main thread gets signals."""
    return threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) == handler
