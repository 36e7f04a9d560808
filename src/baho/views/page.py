"""A report as one HTML page that needs nothing else. The markup is in templates/."""

import re
import warnings
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from io import BytesIO, StringIO
from threading import Lock
from xml.etree import ElementTree

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.layout_engine import TightLayoutEngine

from baho.report import numbers
from baho.report.report import Report
from baho.views import (
    answers,
    changes,
    checks,
    comparisons,
    improvements,
    inspection,
    leading,
    method,
    next_steps,
    scores,
    shifts,
    tables,
    training_runs,
    tuning,
    widgets,
    words,
)
from baho.views.charts import charts_of
from baho.views.charts.drawing import BLUE, GREY, ORANGE, Chart, change_span
from baho.views.keywords import for_its_reader
from baho.views.words import printable

_INK = "#1b2230"
_THEMED = {BLUE: "var(--blue)", ORANGE: "var(--orange)", GREY: "var(--muted)", _INK: "var(--ink)"}
_STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "baho",
    "font.size": 10.5,
    "text.color": _INK,
    "axes.labelcolor": _INK,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelsize": 9.5,
    "ytick.labelsize": 9.5,
}
# A browser may break a line after the dash of an interval or a flag. Tags, and what holds no prose, are passed over.
_DASHED = r"(?<![\w.,])\d[\d.,]{0,11}–[\d.,]{0,11}\d|(?<= )--[a-z-]{1,20}"
_UNBROKEN = re.compile(rf"<(svg|script|style|title|pre|code)\b.*?</\1>|<[^>]*>|(?P<dashed>{_DASHED})", re.DOTALL)
_STYLE_LOCK = Lock()  # matplotlib's settings are global


def page(report: Report) -> str:
    report, charts = for_its_reader(report), charts_of(report)

    def svg(name: str) -> Markup:
        return _svg(charts[name], f"c{list(charts).index(name)}-")

    html = _environment().get_template("page.html").render(report=report, charts=charts, svg=svg)
    return _UNBROKEN.sub(lambda found: f'<span class="whole">{found[0]}</span>' if found["dashed"] else found[0], html)


def framed(report: Report) -> str:
    """The page in a frame, which keeps its styles and a notebook's apart."""
    look = "width: 100%; height: 720px; border: 1px solid #8884; border-radius: 8px; resize: vertical"
    return (
        f'<iframe title="baho report" sandbox="allow-scripts" style="{look}" srcdoc="{escape(page(report))}"></iframe>'
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("baho.views"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable_lines,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        answers=answers,
        changes=changes,
        improvements=improvements,
        leading=leading,
        next_steps=next_steps,
        numbers=numbers,
        change_span=change_span,
        shifts=shifts,
        scores=scores,
        inspection=inspection,
        checks=checks,
        comparisons=comparisons,
        tuning=tuning,
        method=method,
        tables=tables,
        training_runs=training_runs,
        widgets=widgets,
        words=words,
        png=_png,
    )
    environment.filters["sentence"] = words.sentence
    return environment


def _printable_lines(value: object) -> object:
    if isinstance(value, Markup):
        return value
    return "\n".join(map(printable, re.split(r"\r?\n", str(value))))


def _svg(chart: Chart, prefix: str) -> Markup:
    """A chart as inline SVG in the page's colours. `prefix` keeps its element ids apart from other charts' ids."""
    text = StringIO()
    with _STYLE_LOCK, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=chart.size, layout=TightLayoutEngine(pad=0.5))
        chart.draw(figure.add_subplot())
        figure.savefig(text, format="svg", transparent=True)
    root = ElementTree.fromstring(text.getvalue())
    for element in list(root.iter()):
        _inline(element, prefix)
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img"}
    root.set("aria-label", printable(f"{chart.title}. {chart.caption}"))
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def _inline(element: ElementTree.Element, prefix: str) -> None:
    """Strips an element of what a page does not need, and gives it the page's font and colours."""
    element[:] = [child for child in element if not child.tag.endswith(("metadata", "style"))]
    element.tag = element.tag.rpartition("}")[2]
    element.tail = None
    element.attrib = {name.rpartition("}")[2]: " ".join(value.split()) for name, value in element.items()}
    for name, value in element.items():
        if name == "id":
            value = prefix + value
        elif name in ("href", "clip-path"):
            value = value.replace("#", f"#{prefix}")
        elif name == "style":
            value = re.sub(r"font-family: [^;]*;?", "", value)
            value = re.sub(r"#[0-9a-f]{6}", lambda color: _THEMED.get(color[0], color[0]), value)
        elif name == "d":
            value = re.sub(r"(\.\d\d)\d+", r"\1", value)
        element.set(name, value)


def _png(image: Sequence[Sequence[int]]) -> str:
    """Lines of grey levels as a data URL."""
    content = BytesIO()
    levels = np.array(image, dtype=float)
    imsave(content, levels, vmin=0, vmax=255, cmap="gray", format="png", origin="upper", metadata={"Software": None})  # type: ignore[dict-item]
    return "data:image/png;base64," + b64encode(content.getvalue()).decode()
