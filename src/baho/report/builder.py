"""The one way to make a report: fill in a builder's fields, then build it. Nothing changes the result."""

import platform
from copy import copy
from functools import cache
from importlib.metadata import version

from msgspec.structs import asdict, replace

from baho.report.estimates import Estimate, Scores
from baho.report.findings import Checked
from baho.report.report import Report, ReportFields
from baho.report.source import Origin, Provenance, Source

_LIBRARIES = ("baho", "numpy", "scipy", "pandas", "scikit-learn")


class ReportBuilder(ReportFields, kw_only=True):
    """A report under way. It has the report's own fields, so mypy checks each assignment."""

    scores: Scores = Scores(Estimate(), Estimate())

    def note(self, *notes: str) -> None:
        self.notes += notes

    def add_checks(self, checked: Checked) -> None:
        total = Checked(self.findings, self.checks) + checked
        self.findings, self.checks = total.findings, total.results

    def build(self, origin: Origin | None = None) -> Report:
        """The frozen report, with what the command knows of the run if there is one."""
        fields = {name: copy(value) for name, value in asdict(self).items()}
        if origin is not None:
            fields["run"] = replace(self.run, command=origin.command)
            fields["source"] = self.source if origin.source is None else _merged(origin.source, self.source)
            fields["notes"] = origin.notes + self.notes
        return Report(**fields)


def provenance(seed: int) -> Provenance:
    return Provenance(seed=int(seed), versions=dict(versions()))


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def _merged(read: Source, used: Source) -> Source:
    """The reader knows how each column was written. The verb tells free text from categories, and counts the gaps."""
    seen = {column.name: column for column in used.columns}
    columns = []
    for column in read.columns or used.columns:
        own = seen.get(column.name, column)
        columns.append(replace(column, kind="text" if own.kind == "text" else column.kind, missing=own.missing))
    return Source(read.name, tuple(columns), read.rows_left_out + used.rows_left_out)
