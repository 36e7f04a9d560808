"""Charts as inline SVG that follows the page's colours, and pixels as PNG."""

import re
import warnings
from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO, StringIO
from threading import Lock
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.layout_engine import TightLayoutEngine

from baho.views.charts.drawing import BLUE, GREY, ORANGE, Chart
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
_STYLE_LOCK = Lock()  # matplotlib's settings are global


def svg(chart: Chart, prefix: str) -> Markup:
    """`prefix` keeps this chart's element ids apart from those of the others on the page."""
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


def png(image: Sequence[Sequence[int]]) -> str:
    content = BytesIO()
    levels = np.array(image, dtype=float)
    imsave(content, levels, vmin=0, vmax=255, cmap="gray", format="png", origin="upper", metadata={"Software": None})  # type: ignore[dict-item]
    return "data:image/png;base64," + b64encode(content.getvalue()).decode()
