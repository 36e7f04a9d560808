"""The page as text, and in a notebook."""

import re
from html import unescape

import matplotlib
import nbformat
from nbclient import NotebookClient

import baho


def test_a_saved_report_renders_as_the_live_one_whatever_the_users_style(make_reports, tmp_path):
    report = make_reports()["regression"]
    report.save(tmp_path / "report.json")
    live = report.to_html()
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "red", "svg.fonttype": "path"}):
        assert baho.load(tmp_path / "report.json").to_html() == live
        assert matplotlib.rcParams["font.size"] == 30


def test_many_classes_and_columns_stay_small_and_share_no_ids(make_diagnosis):
    page = make_diagnosis("a\x00\x1b", classes=100, columns=800).to_html()
    assert len(page.encode()) < 300_000
    assert not set("\x00\x1b") & set(page)
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:url\(|href=")#([^)"]+)', page)) <= set(ids)


def test_a_notebook_shows_the_report_in_a_frame_of_its_own(make_reports, tmp_path):
    report = make_reports()["forecast"]
    report.save(tmp_path / "report.json")
    cell = nbformat.v4.new_code_cell("import baho\nbaho.load('report.json')")
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=[cell]), timeout=120).execute(cwd=tmp_path)
    shown = notebook.cells[0].outputs[-1].data
    framed = re.fullmatch(r'<iframe [^<>]* srcdoc="([^<>"]*)"></iframe>', shown["text/html"])
    assert unescape(framed[1]) == report.to_html()
    assert shown["text/plain"] == str(report)
