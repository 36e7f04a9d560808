"""The page in a real browser."""

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import confusion_matrix, f1_score, precision_score, recall_score

import baho

PHONE = {"width": 320, "height": 740}


def overflow(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


def test_every_verb_fits_a_phone_and_explains_its_charts(visit, any_report, spills):
    page = visit(any_report.to_html(), viewport=PHONE)
    assert (overflow(page), spills(page)) == (0, [])
    assert page.locator("svg").count() == page.locator("figure svg[role=img][aria-label] + figcaption").count() > 0


def test_the_slider_gives_the_figures_that_python_gives(visit):
    random = np.random.default_rng(0)
    truth = random.random(400) < 0.2
    proba = 1 / (1 + np.exp(1.5 - 2 * truth - random.normal(size=400)))
    report = baho.score(truth, proba=proba)
    page = visit(report.to_html())

    def shown(*names):
        return [float(page.inner_text(f"[data-shows={name}]")) for name in names]

    assert shown("f1") == pytest.approx([report.threshold.metrics["f1"].value], abs=6e-4)
    seen = set()
    for key in ("ArrowRight", "ArrowRight", "PageUp", "Home", "PageUp", "End"):
        page.press("#slider", key)
        seen.update(shown("threshold"))
        predicted = proba >= shown("threshold")[0]
        assert shown("tn", "fp", "fn", "tp") == confusion_matrix(truth, predicted).ravel().tolist()
        expected = [metric(truth, predicted) for metric in (precision_score, recall_score, f1_score)]
        assert shown("precision", "recall", "f1") == pytest.approx(expected, abs=6e-4)
    assert len(seen) == 6


def test_names_come_out_as_typed(visit, make_diagnosis):
    name = "<script>alert(1)</script> $x^$ [red] a\"b'c 解約 Отток"
    report = make_diagnosis(name)
    page = visit(report.to_html())
    assert page.inner_text("h1") == f"{name}.csv"
    assert name in page.inner_text(".alert")
    assert name in page.inner_text(".worst dd")
    assert page.text_content(".gains code") == report.advice[0].code
    assert "<script>alert(1)</script>" in " ".join(page.locator("svg text").all_text_contents())


def test_long_names_fit_a_phone(visit, make_diagnosis, spills):
    page = visit(make_diagnosis("длинное_имя_" * 20, classes=8).to_html(), viewport=PHONE)
    assert (overflow(page), spills(page)) == (0, [])


def test_large_counts_of_many_classes_stay_in_view(visit, spills):
    truth = np.arange(24_000) % 12
    page = visit(baho.score(truth, np.where(np.arange(24_000) % 7, truth, 0)).to_html())
    assert spills(page) == []
    page.set_viewport_size(PHONE)
    assert spills(page) == []


def test_long_code_opens_at_its_first_line(visit, make_reports):
    report = make_reports()["select"]
    code = "\n".join(f"line_{number} = {'x' * 150!r}" for number in range(40))
    page = visit(replace(report, selection=replace(report.selection, code=code)).to_html())
    box, text = (page.locator(f"#model {part}").bounding_box() for part in ("pre", "code"))
    assert box["y"] <= text["y"] < box["y"] + 40 and box["height"] < text["height"] and text["width"] <= box["width"]


def test_it_reads_without_javascript(visit, make_diagnosis):
    page = visit(make_diagnosis().to_html(), java_script_enabled=False)
    assert page.inner_text("[data-shows=f1]") == "0.833"
    assert not page.is_visible("#slider")
    page.press(".gains summary", "Enter")
    assert page.is_visible(".gains code")


def test_code_is_copied_by_keyboard_inside_a_notebooks_frame(visit, make_diagnosis):
    report = make_diagnosis()
    page = visit(f"<meta charset=utf-8><textarea></textarea><h1>Notebook</h1>{report._repr_html_()}")
    frame = page.frame_locator("iframe")
    frame.locator("nav a").first.press("Enter")
    frame.locator(".gains summary").first.press("Enter")
    frame.locator(".gains button").first.press("Enter")
    page.press("textarea", "ControlOrMeta+V")
    assert page.input_value("textarea") == report.advice[0].code
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"


def test_charts_follow_dark_mode_but_print_in_dark_ink(visit, make_reports):
    page = visit(make_reports()["forecast"].to_html(), color_scheme="dark")
    label = page.locator("svg text", has_text="training rows")
    assert label.evaluate("text => getComputedStyle(text).fill") == "rgb(231, 234, 240)"
    page.emulate_media(media="print")
    assert label.evaluate("text => getComputedStyle(text).fill") == "rgb(27, 34, 48)"


def test_no_interval_breaks_at_its_dash(visit, make_diagnosis, spills):
    notes = tuple(f"{'i' * length} The score on these rows is (0.634–0.708)." for length in range(1, 30, 4))
    assert spills(visit(replace(make_diagnosis(), notes=notes).to_html(), viewport=PHONE)) == []
