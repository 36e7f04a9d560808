"""The terminal, Markdown and data frames."""

import io
import subprocess
import sys
from html import unescape

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from rich.cells import cell_len

import baho
from baho.views import frames
from baho.views.terminal import print_report

AWKWARD = ["<script>alert(1)</script>", "$x^$", "[red]", "a\"b'c", "*a*|`b`_c_", ":smile:", "解約 Отток"]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def printed(report, stream=io.StringIO, **options):
    file = stream()
    print_report(report, file, **options)
    return file.getvalue()


@pytest.fixture(autouse=True)
def ordinary_environment(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")


def test_the_first_screen(make_diagnosis):
    screen = printed(make_diagnosis(), html_path="report.html")
    expected = [
        'contract.csv · 7,043 rows · predict "contract" (27% "contract") · tree',
        "High variance: it memorises its training rows.",
        "alone predicts the target",
        "balanced accuracy 0.66 (0.64–0.68) in validation",
        "on its training rows 1.00 · a constant guess 0.50 · accuracy 0.73",
        "largest class is over twice the smallest",
        "+0.10 (+0.08 to +0.12)",
        "4× the rows (a forecast)",
        "unclear  fewer features · more features\n",
        "less regularization (the tree has no limit to lift)",
        "19% of the rows, 41% of the errors",
        "1,409 test rows stay sealed; --test opens them.",
        "Full report: report.html",
    ]
    places = [screen.index(part) for part in expected]
    assert places == sorted(places)
    assert len(screen.splitlines()) <= 24


def test_an_unclear_gain_above_zero_is_explained(make_diagnosis):
    report = make_diagnosis()
    doubtful = replace(report.advice[0], outcome="unclear", reason="It may be luck among so many tries.")
    screen = str(replace(report, advice=(doubtful,)))
    assert screen.index("another model: boosting [1]") < screen.index("[1] It may be luck among so many tries.")


def test_mae_stands_beside_mse(make_reports):
    screen = str(make_reports()["regression"])
    assert screen.index("RMSE 68,432 (67,182–69,682)") < screen.index("MAE    49,211") < screen.index("MSE    4.68e9")


def test_a_partial_report_says_so_in_every_view(make_reports):
    report = replace(make_reports()["forecast"], partial=True)
    assert all("interrupted" in view for view in (str(report), report.to_markdown(), report.to_html()))


def test_print_and_repr_give_the_screen(any_report):
    assert printed(any_report) == f"{any_report}\n" == f"{any_report!r}\n"


@pytest.mark.parametrize("name", ["x", "長い名前" * 30, "long_name_" * 30])
def test_every_verb_fits_80_columns(make_reports, name):
    for report in make_reports(name).values():
        lines = [line for line in str(report).splitlines() if not line.startswith("columns = ")]  # code is not wrapped
        assert max(map(cell_len, lines)) <= 80


def test_only_a_terminal_that_wants_colour_gets_it(make_diagnosis, monkeypatch):
    assert "\x1b[" in printed(make_diagnosis(), Terminal)
    assert "\x1b" not in printed(make_diagnosis())
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in printed(make_diagnosis(), Terminal)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp932"])
def test_a_stream_that_is_not_utf8_gets_the_same_figures(make_diagnosis, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    print_report(make_diagnosis("한글"), stream)
    screen = stream.buffer.getvalue().decode(encoding)
    assert "-0.03 (-0.05 to -0.01)" in screen.replace("−", "-")
    assert "\\ud55c\\uae00" in screen
    assert max(map(cell_len, screen.splitlines())) <= 80


@pytest.mark.parametrize("name", AWKWARD)
def test_names_come_out_as_typed(make_reports, name):
    report = make_reports(name)["improve"]
    for screen in (printed(report), printed(report, Terminal)):
        assert f'"{name}" alone' in screen
        assert report.improvement.code in screen
    rendered = MarkdownIt().enable("table").render(report.to_markdown())
    assert "<script" not in rendered
    assert f"<td>{name} = monthly" in unescape(rendered)
    assert report.improvement.code in unescape(rendered)


def test_escape_codes_in_names_are_spelt_out(make_reports):
    for report in make_reports("a\x1b[2J\x07\r\nb\u202e").values():
        assert not set("\x1b\x07\r\u202e") & set(str(report) + report.to_markdown())


def test_markdown_holds_the_verdict_and_every_remedy(make_diagnosis):
    text = make_diagnosis().to_markdown()
    assert text.index("**Verdict:** High variance") < text.index("**Warning**") < text.index("**Score:**")
    assert "| helps | more regularization: min_samples_leaf=40 |  | +0.08 (+0.06 to +0.10) |" in text
    assert "| not tried | less regularization |" in text


def test_tables_become_frames_of_numbers(make_reports):
    reports = make_reports()
    report = reports["diagnose"]
    assert report.to_frame("advice").loc[0, ["remedy", "gain"]].tolist() == ["other_model", 0.1]
    assert report.to_frame("metrics").loc["accuracy", ["value", "train"]].tolist() == [0.73, 1.0]
    assert report.to_frame("confusion").loc["contract", "contract 0"] == report.performance.confusion[1][0]
    assert report.to_frame("threshold").loc[0, ["precision", "recall", "f1"]].tolist() == [60 / 90, 1.0, 0.8]
    assert reports["select"].to_frame("candidates").columns[:2].tolist() == ["degree", "contract"]
    assert reports["improve"].to_frame("steps").loc[0, "validation"] == 0.66
    assert reports["forecast"].to_frame("confusion").empty
    with pytest.raises(baho.InputError, match='Did you mean "slices"'):
        report.to_frame("slice")


def test_a_frame_without_rows_keeps_its_columns(make_reports):
    reports = make_reports()
    full, bare = reports["diagnose"], reports["regression"]
    for name in ("slices", "suspects", "findings", "forecast", "by_class", "worst", "advice"):
        assert bare.to_frame(name).empty and list(bare.to_frame(name)) == list(full.to_frame(name))
    assert list(bare.to_frame("steps")) == list(reports["improve"].to_frame("steps"))
    assert all(len(bare.to_frame(name).columns) for name in frames._PLACES)


def test_showing_a_saved_report_imports_nothing_heavy(make_diagnosis, tmp_path):
    make_diagnosis().save(tmp_path / "report.json")
    script = "import sys, baho; str(baho.load('report.json')); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"sklearn", "scipy", "matplotlib", "pandas"} & set(loaded.stdout.split())
