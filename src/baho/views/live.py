"""The report as it forms, under a progress bar. It is wiped when the run ends, and the whole report takes its place."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from baho.report.report import Report
from baho.views.terminal import draft_lines
from baho.views.words import printable

_BAR = 24  # characters
_NOTEBOOK_PAUSE = 0.5  # seconds between updates


class Display:
    def __init__(self, encoding: str = "utf-8", changed: Callable[[], None] = lambda: None) -> None:
        self._encoding, self._changed = encoding, changed
        self._started = time.time()
        self._end: float | None = None
        self._lines: list[Text] = []
        self._stage, self._share = "starting", 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        self._stage, self._share = f"{stage} {done}/{total}", done / max(total, 1)
        self._changed()

    def show(self, draft: Report, seconds_left: float | None) -> None:
        self._lines = draft_lines(draft, self._encoding)
        self._end = None if seconds_left is None else time.time() + seconds_left
        self._changed()

    def lines(self, most: int = 1_000) -> list[Text]:
        """The bar is of the whole run where its end can be foreseen, and else of the stage."""
        spent = time.time() - self._started
        if self._end is None:
            share, timing = self._share, f"{spent:.0f} s"
        else:
            left = self._end - time.time()
            share = spent / (spent + max(left, 0.05 * spent, 1))  # a run that is late never looks finished
            timing = f"about {left:.0f} s left" if left >= 1 else "nearly done"
        bar = Text(f"[{'#' * round(_BAR * share):-<{_BAR}}] {timing}: {printable(self._stage)}", "dim", no_wrap=True)
        return [*self._lines[: max(most - 2, 0)], bar]


@contextmanager
def in_terminal() -> Iterator[Display]:
    console = Console(file=sys.stderr)
    display = Display(console.encoding)
    with Live(
        console=console,
        get_renderable=lambda: Group(*display.lines(console.height)),
        refresh_per_second=8,
        transient=True,
        redirect_stdout=False,
    ):
        yield display


@contextmanager
def in_notebook() -> Iterator[Display]:
    show = sys.modules["IPython"].display.display
    handle = show({"text/plain": ""}, raw=True, display_id=True)
    shown_at, shown_lines = 0.0, 0

    def changed() -> None:
        nonlocal shown_at, shown_lines
        lines = display.lines()
        if len(lines) != shown_lines or time.time() > shown_at + _NOTEBOOK_PAUSE:
            shown_at, shown_lines = time.time(), len(lines)
            handle.update({"text/plain": "\n".join(line.plain for line in lines)}, raw=True)

    display = Display(changed=changed)
    try:
        yield display
    finally:
        handle.update({"text/plain": ""}, raw=True)
