"""When optional work must stop: at the end of the budget, or at Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from baho.errors import InputError

Progress = Callable[[str, int, int], object]  # a stage, its fits done, and its fits in all


class Clock:
    def __init__(self, budget: float | None = None) -> None:
        if budget is not None and not (isinstance(budget, int | float) and budget > 0):
            raise InputError(f"The budget is {budget!r}. Give a positive number of seconds.")
        self.deadline = None if budget is None else time.time() + budget
        self.interrupted = False
        self.left_out: list[str] = []  # the stages that were cut short
        self._fitting = False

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
        on_main_thread = threading.current_thread() is threading.main_thread()
        if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, self._interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextmanager
    def fitting(self, *, optional: bool) -> Iterator[None]:
        """Ctrl-C ends this block at once. The run goes on without the block's results, if it can."""
        self._fitting = True
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = True
            if not optional:
                raise
        finally:
            self._fitting = False

    def _interrupt(self, *_: object) -> None:
        again, self.interrupted = self.interrupted, True
        if again or self._fitting:
            raise KeyboardInterrupt
