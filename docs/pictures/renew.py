"""Make the manual's pictures again: python docs/pictures/renew.py. It needs the extra `dev`, and Chromium."""

import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import baho

DOCS = Path(__file__).resolve().parents[1]
# For each file, the report's name in the guide, and its chart.
CHARTS = {
    "bias.png": ("line", "learning_curve"),
    "variance.png": ("tree", "learning_curve"),
    "advice.png": ("line", "advice"),
    "errors.png": ("boosted", "residual_histogram"),
}


def draw_the_guides_charts():
    guide, names = (DOCS / "guide.md").read_text(encoding="utf-8"), {}
    exec("".join(re.findall(r"^```python\n(.*?)^```$", guide, re.MULTILINE | re.DOTALL)), names)
    for file, (report, chart) in CHARTS.items():
        figure = Figure(figsize=(7.2, 3.6), layout="constrained")
        axes = baho.plot(names[report], chart, figure.subplots())
        if chart == "learning_curve":
            axes.set_ylim(-0.5, 10)  # one scale, since the guide compares the two
        figure.savefig(DOCS / "pictures" / file)


def photograph_the_demo():
    subprocess.run([sys.executable, "-m", "baho", "demo"], check=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 948})
        page.goto(Path("baho-report.html").resolve().as_uri())
        page.screenshot(path=DOCS / "report.png")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        draw_the_guides_charts()
        photograph_the_demo()
