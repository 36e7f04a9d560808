"""Filling the page's templates."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from baho.report import numbers
from baho.report.report import Report
from baho.views import advice, answers, changes, spans, summary, tables, words
from baho.views.charts.catalog import charts_of
from baho.views.html import pictures, widgets


def page(report: Report) -> str:
    charts = charts_of(report)

    def svg(name: str) -> Markup:
        return pictures.svg(charts[name], f"c{list(charts).index(name)}-")

    return _environment().get_template("page.html").render(report=report, charts=charts, svg=svg)


def framed(report: Report) -> str:
    """The page in a frame, which keeps its styles and a notebook's apart."""
    look = "width: 100%; height: 720px; border: 1px solid #8884; border-radius: 8px; resize: vertical"
    return (
        f'<iframe title="baho report" sandbox="allow-scripts" style="{look}" srcdoc="{escape(page(report))}"></iframe>'
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("baho.views.html"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable_lines,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        answers=answers,
        changes=changes,
        numbers=numbers,
        spans=spans,
        summary=summary,
        tables=tables,
        widgets=widgets,
        words=words,
        png=pictures.png,
        phrases=advice,
    )
    environment.filters["sentence"] = words.sentence
    return environment


def _printable_lines(value: object) -> object:
    if isinstance(value, Markup):
        return value
    return "\n".join(map(words.printable, re.split(r"\r?\n", str(value))))
