import json
import os

import pandas as pd
import pytest

import baho
from baho.report.files import write_atomically


def test_a_saved_report_is_the_live_one(any_report, tmp_path):
    any_report.save(tmp_path / "report.json")
    assert baho.load(tmp_path / "report.json") == any_report
    assert json.loads(any_report.to_json()) == any_report.to_dict()


def test_the_suffix_chooses_the_format(make_reports, tmp_path):
    report = make_reports("解約")["forecast"]
    for name, text in {"a.HTML": report.to_html(), "a.md": report.to_markdown(), "a.json": report.to_json()}.items():
        report.save(tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8") == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"schema": 2, "verb": "later"}', "format version 2.*Upgrade baho"),
        (b'{"schema": 1, "verb": "diag', "damaged"),
        (b'{"schema": 1, "verb": "score"}', "missing required field"),
        (b'{"name": "a package"}', "not a baho report"),
        (b"<!doctype html>", "not a baho report"),
        (b"\x80\x04\x95", "not a baho report"),
        (b"", "not a baho report"),
    ],
)
def test_a_newer_broken_or_foreign_file_is_refused(content, message, tmp_path):
    (tmp_path / "report.json").write_bytes(content)
    with pytest.raises(baho.InputError, match=message):
        baho.load(tmp_path / "report.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(baho.InputError, match=r"absent\.json"):
        baho.load(tmp_path / "absent.json")
    with pytest.raises(baho.InputError, match=r"Cannot write.*absent"):
        write_atomically(tmp_path / "absent" / "report.json", "{}")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "report.json").write_text("old")
    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(baho.InputError, match="No space left"):
        write_atomically(tmp_path / "report.json", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_rewritten_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "private").touch(mode=0o600)
    (tmp_path / "link").symlink_to("private")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "private").read_bytes() == b"new"
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_without_rows_leaves_no_row_and_all_else(make_diagnosis):
    report = make_diagnosis(classes=3)
    shared = report.without_rows()
    for trace in ("a private message", "privateword", "4321", "4322"):
        assert trace in report.to_json()
        assert trace not in shared.to_json()
    assert (shared.advice, shared.slices, shared.mistakes.tags) == (report.advice, report.slices, report.mistakes.tags)


def test_no_cell_of_a_scored_table_survives_without_rows():
    features = pd.DataFrame({"note": [f"a letter from secret{row} about an order" for row in range(200)]})
    truth = [row % 2 for row in range(200)]
    report = baho.score(
        truth, proba=[0.9 if label ^ (row < 20) else 0.1 for row, label in enumerate(truth)], features=features
    )
    assert "secret" in report.to_json()
    assert "secret" not in report.without_rows().to_json() + report.without_rows().to_html()
