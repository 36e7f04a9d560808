"""A report's messages name the command's flags. One that was made in Python is shown with keywords in their place."""

import json
import re
import shlex
from functools import partial

from msgspec.structs import replace

from baho.options import CurvesOptions, Option, Options, declared
from baho.report.report import Report

_OPTIONS = {
    flag: (name, option)
    for name, option in (declared(Options) | declared(CurvesOptions)).items()
    for flag in option.flags or [f"--{name.replace('_', '-')}"]
}
_SWITCHES = "|".join(flag for flag, (_, option) in _OPTIONS.items() if option.default is False)
# As a shell reads it. Where a message names a flag alone, a stop or one of these words comes next.
_VALUE = r"""(?!(?:for|with|if) )(?:(?:'[^']*'|"[^"]*")+|[\w@%+=:,./-]+)"""
_WITH_VALUES = rf"(?P<flag>--[a-z-]+)(?: {_VALUE}(?: (?P=flag) {_VALUE})*)?"
# A name in quotes is the user's own text, and a flag in brackets follows its keyword already.
_FLAGS = re.compile(rf'"[^"]*"|(?<!\S)(?:(?P<switch>{_SWITCHES})(?![\w-])|{_WITH_VALUES})')


def for_its_reader(report: Report) -> Report:
    """The report as the views show it."""
    if report.run.command:
        return report
    word = partial(worded, report=report)
    return replace(
        report,
        notes=tuple(map(word, report.notes)),
        findings=tuple(replace(each, message=word(each.message)) for each in report.findings),
        advice=tuple(replace(each, reason=each.reason and word(each.reason)) for each in report.advice),
        questions=tuple(
            replace(one, yes=replace(one.yes, flags=word(one.yes.flags)), no=replace(one.no, flags=word(one.no.flags)))
            for one in report.questions
        ),
    )


def worded(text: str, report: Report) -> str:
    """The text, in which "--drop a --drop b" becomes 'drop=["a", "b"]' unless the command made the report."""
    return text if report.run.command else _FLAGS.sub(partial(_as_keyword, report=report), text)


def _as_keyword(found: re.Match[str], report: Report) -> str:
    if (flag := found["switch"] or found["flag"]) not in _OPTIONS:
        return found[0]
    name, option = _OPTIONS[flag]
    if found["switch"]:
        return f"{name}=True"
    values, stop = shlex.split(found[0])[1::2], ""
    columns = {column for finding in report.findings for column in finding.columns}
    if found[0][-1] in ".,:" and values[-1] not in columns:  # it belongs to the sentence
        values[-1], stop = values[-1][:-1], found[0][-1]
    written = ", ".join(_literal(value, option) for value in values)
    return f"{name}=[{written}]{stop}" if len(values) > 1 else f"{name}={written}{stop}"


def _literal(value: str, option: Option) -> str:
    return value if option.kind in (int, float) else json.dumps(value, ensure_ascii=False)
