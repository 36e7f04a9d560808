"""What becomes of a report: it is written, shown and judged. All of that is checked before the work begins."""

import os
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from baho.cli.requirements import Rule, Ruling, parse_requirement
from baho.errors import InputError
from baho.report.files import check_exists, check_outputs, write_atomically

if TYPE_CHECKING:
    from baho.data.reading import Table
    from baho.report.report import Report
    from baho.report.source import Origin

STANDARD_STREAM = Path("-")
DEFAULT_PAGE = Path("baho-report.html")

_STANDARD_INPUT = Path("/dev/stdin")
_PAGE_MARK = b'<meta name="generator" content="baho'
UNMET = 1
INTERRUPTED = 130
_NO_BEARING_ON_THE_RESULT = {"n_jobs", "scheduler", "cache", "json", "html", "no_html", "markdown", "save", "errors"}


class Delivery:
    """Checks a command's paths and rules when it is made, and later writes, shows and judges its report."""

    def __init__(
        self,
        context: typer.Context,
        output: Mapping[str, Any],
        inputs: Iterable[Path | None],
        options: Mapping[str, Any],
        *,
        opens_test: bool = False,
        default_page: bool = False,
    ) -> None:
        self.started = time.time()
        self._context, self._no_rows, self._save = context, output.get("no_rows"), options.get("save")
        self._paths: dict[str, Path] = {name: output[name] for name in ("json", "html", "markdown") if name in output}
        if default_page and "html" not in output and output.get("json") != STANDARD_STREAM:
            check_default_page()
            self._paths["html"] = DEFAULT_PAGE
        files = {name: options[name] for name in ("save", "errors", "predictions") if name in options}
        if STANDARD_STREAM in files.values():
            raise InputError("--save, --errors and --predictions write files, never standard output. Give a path.")
        self._inputs = list(filter(None, [*inputs, *map(options.get, ("tags", "validation", "holdout"))]))
        check_paths({f"--{name}": path for name, path in (self._paths | files).items()}, self._inputs)
        rules = output.get("require", ())
        self._requirements = [parse_requirement(rule, options.get("metric"), opens_test) for rule in rules]

    def origin(self, table: "Table | None" = None) -> "Origin":
        """For the report: the command that repeats the run, and how the table was read."""
        from baho.report.source import Origin, Source

        if table is None:
            return Origin(_command(self._context))
        columns = tuple(column for column in table.source.columns if column.name not in table.unused)
        source = Source(table.source.name, columns, table.source.rows_left_out)
        return Origin(_command(self._context), source, tuple(table.notes))

    @property
    def prints_screen(self) -> bool:
        return STANDARD_STREAM not in self._paths.values()

    def deliver(self, report: "Report") -> None:
        """Writes and shows the report. It returns only if the run was finished and met every rule."""
        try:
            rulings = [(rule.text, ruling) for rule in self._requirements for ruling in _rulings(rule, report)]
        except InputError:
            self._show(report, "failed")
            raise
        is_met = all(ruling.is_met for _, ruling in rulings)
        self._show(report, "partial" if report.partial else None if is_met else "failed")
        for text, ruling in rulings:
            if ruling.why:
                tell(f"{'Met' if ruling.is_met else 'Not met'}: {text}; {ruling.why}.")
        if self._save and (report.partial or not is_met):
            tell(f'The model was not saved, so "{self._save}" is as it was.')
        if report.partial and self._context.info_name != "show":
            raise typer.Exit(INTERRUPTED)
        if not is_met:
            raise typer.Exit(UNMET)

    def _show(self, report: "Report", fault: str | None) -> None:
        """A report with a `fault` goes beside any earlier one, under a name that holds that word."""
        from baho.views.terminal import print_report

        if self._no_rows:
            report = report.without_rows()
        writers = {"json": report.to_json, "html": report.to_html, "markdown": report.to_markdown}
        paths = {name: self._spared(path, fault) if fault else path for name, path in self._paths.items()}
        printed = None
        for name, path in paths.items():
            if path == STANDARD_STREAM:
                printed = writers[name]()
            else:
                write_atomically(path, writers[name]())
        with reader_may_leave():
            if printed is None:
                print_report(report, html_path=paths.get("html"))
            else:
                sys.stdout.buffer.write(printed.encode())

    def _spared(self, path: Path, fault: str) -> Path:
        """The path to write to, so that no earlier report at `path` is lost, and no input."""
        if path == STANDARD_STREAM or not path.is_file() or path.stat().st_size == 0:
            return path
        other = beside(path, fault)
        while other.exists() and any(map(other.samefile, filter(Path.exists, self._inputs))):
            other = beside(other, fault)
        tell(f'The earlier "{path}" is kept. This report is in "{other}".')
        return other


def _rulings(rule: Rule, report: "Report") -> Iterable[Ruling]:
    return [Ruling(False, "the run was interrupted")] if report.partial else rule.rulings(report)


def tell(message: str) -> None:
    from baho.views.words import printable

    print(printable(message), file=sys.stderr)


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
            paths = map(str, value if isinstance(value, tuple | list) else [value])
            words += [f"./{path}" if path.startswith("-") and path != "-" else path for path in paths]
        elif value is True:
            words.append(parameter.opts[0])
        else:
            for item in value if isinstance(value, tuple | list) else [value]:
                words += [parameter.opts[0], str(item)]
    return os.fsencode(shlex.join(words)).decode(errors="replace")


def check_paths(outputs: Mapping[str, Path], inputs: Iterable[Path | None]) -> None:
    """Refuses an input that is missing, and an output that would fail or do harm. `outputs` maps flags to paths."""
    read = [_STANDARD_INPUT if path == STANDARD_STREAM else path for path in filter(None, inputs)]
    for path in read:
        if path != _STANDARD_INPUT:
            check_exists(path)
    printed = [flag for flag, path in outputs.items() if path == STANDARD_STREAM]
    if len(printed) > 1:
        raise InputError(f"{printed[0]} and {printed[1]} cannot share standard output. Give one of them a path.")
    check_outputs({flag: path for flag, path in outputs.items() if flag not in printed}, read)


def beside(path: Path, mark: str) -> Path:
    """A name next to the path: report.json with the mark "failed" is report.failed.json."""
    return path.parent / f"{path.stem}.{mark}{path.suffix}"


def check_default_page() -> None:
    if DEFAULT_PAGE.is_file():
        with DEFAULT_PAGE.open("rb") as page:
            if _PAGE_MARK not in page.read(4096):
                raise InputError(f'"{DEFAULT_PAGE}" exists, and is no baho report. Pass --html PATH, or --no-html.')
