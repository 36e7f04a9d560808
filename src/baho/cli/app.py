"""The command's entry point, and its exit codes. Whatever is slow to import waits until a command runs."""

import sys
from typing import Annotated

import typer

from baho import __version__
from baho.cli import demo, fitted, given_predictions, reports, trained
from baho.cli.flags import with_flags
from baho.errors import InputError

BAD_INPUT = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (
    fitted.diagnose,
    given_predictions.score,
    fitted.select,
    fitted.compare,
    fitted.improve,
    trained.audit,
    trained.predict,
    reports.diff,
    reports.forecast,
    reports.curves,
    reports.show,
    demo.demo,
):
    app.command()(with_flags(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"baho {__version__}")
        raise typer.Exit


@app.callback()
def baho(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """How good a model really is, why it is not better, and what to try next.

    \b
    Examples:
      baho demo
      baho diagnose churn.csv --target churned --model tree
      baho score predictions.csv --truth label --proba p --require "recall>=0.8"
    """


def main(arguments: list[str] | None = None) -> None:
    try:
        app(_with_markdown_path(sys.argv[1:] if arguments is None else arguments), prog_name="baho")
    except InputError as error:
        # A message may quote a cell, and a cell may hold the codes that steer a terminal.
        shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(error).replace("\n", " "))
        print(f"Error: {shown}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _with_markdown_path(arguments: list[str]) -> list[str]:
    """A bare --markdown means standard output. Typer has no flag whose value may be left out."""
    return [
        "--markdown=-" if word == "--markdown" and following.startswith("--") else word
        for word, following in zip(arguments, [*arguments[1:], "--"], strict=False)
    ]
