"""What becomes of a report: it is written, shown and judged. All of that is checked before the work begins."""

import os
import shlex
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from baho.cli.flags import OutputFlags
from baho.cli.paths import DEFAULT_PAGE, STANDARD_STREAM, check_default_page, check_outputs
from baho.cli.requirements import Ruling, parse_requirement
from baho.cli.values import given
from baho.errors import InputError

if TYPE_CHECKING:
    from baho.report.report import Report

UNMET = 1
INTERRUPTED = 130
_NO_BEARING_ON_THE_RESULT = {"jobs", "scheduler", "cache", "json", "html", "no_html", "markdown", "save", "errors"}


class Delivery:
    def __init__(
        self,
        output: OutputFlags,
        inputs: Iterable[Path | None],
        *,
        require: list[str] | None = None,
        metric: str | None = None,
        opens_test: bool = False,
        default_page: bool = False,
        save: Path | None = None,
        errors: Path | None = None,
        predictions: Path | None = None,
    ) -> None:
        self.started = time.time()
        self._no_rows = output.no_rows
        self._paths: dict[str, Path] = given(json=output.json, html=output.html, markdown=output.markdown)
        self._requirements = [parse_requirement(rule, metric, opens_test) for rule in require or ()]
        if default_page and output.html is None and output.json != STANDARD_STREAM:
            check_default_page()
            self._paths["html"] = DEFAULT_PAGE
        if STANDARD_STREAM in (save, errors, predictions):
            raise InputError("--save, --errors and --predictions write files, never standard output. Give a path.")
        outputs = self._paths | given(save=save, errors=errors, predictions=predictions)
        check_outputs({f"--{name}": path for name, path in outputs.items()}, filter(None, inputs))

    @property
    def prints_screen(self) -> bool:
        return STANDARD_STREAM not in self._paths.values()

    def deliver(self, report: "Report", context: typer.Context) -> None:
        self.show(report, context)
        self.judge(report)

    def show(self, report: "Report", context: typer.Context | None = None) -> None:
        """With a context, the report also gets the command that repeats the run."""
        from msgspec.structs import replace

        from baho.report.files import write_atomically
        from baho.views.terminal import print_report

        if context is not None:
            report = replace(report, run=replace(report.run, command=_command(context)))
        if self._no_rows:
            report = report.without_rows()
        writers = {"json": report.to_json, "html": report.to_html, "markdown": report.to_markdown}
        printed = None
        for name, path in self._paths.items():
            if path == STANDARD_STREAM:
                printed = writers[name]()
            else:
                write_atomically(path, writers[name]())
        with reader_may_leave():
            if printed is None:
                print_report(report, html_path=self._paths.get("html"))
            else:
                sys.stdout.buffer.write(printed.encode())

    def judge(self, report: "Report", *, saved: bool = False) -> None:
        """Ends the command with the exit code that the report calls for."""
        from baho.views.words import printable

        if report.partial and not saved:
            raise typer.Exit(INTERRUPTED)
        partial = [Ruling(False, "the run was interrupted")] * report.partial
        rulings = [(rule.text, ruling) for rule in self._requirements for ruling in partial or rule.rulings(report)]
        for text, (is_met, why) in rulings:
            if why:
                print(printable(f"{'Met' if is_met else 'Not met'}: {text}; {why}."), file=sys.stderr)
        if not all(ruling.is_met for _, ruling in rulings):
            raise typer.Exit(UNMET)


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """A closed pipe, as after `| head`, is no fault, and does not change the exit code."""
    try:
        yield
        sys.stdout.flush()
    except (BrokenPipeError, SystemExit):  # Rich answers a closed pipe by exiting
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(f"Cannot write to standard output: {error.strerror}. Send it elsewhere.") from None


def _command(context: typer.Context) -> str:
    words = ["baho", str(context.info_name)]
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        if value is None or value == parameter.default or parameter.name in _NO_BEARING_ON_THE_RESULT:
            continue
        if parameter.param_type_name == "argument":
            words.append(f"./{value}" if str(value).startswith("-") and str(value) != "-" else str(value))
        elif value is True:
            words.append(parameter.opts[0])
        else:
            for item in value if isinstance(value, tuple | list) else [value]:
                words += [parameter.opts[0], str(item)]
    return os.fsencode(shlex.join(words)).decode(errors="replace")
