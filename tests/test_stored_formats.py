"""What a release wrote must open in every later one. The fixtures are never regenerated."""

import json
import zipfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
import skops.io

import baho

FIXTURES = Path(__file__).parent / "fixtures" / "version1"
NEW_ROWS = pd.DataFrame({"size": [-1.5, 0.25], "shop": ["north", "south"]})


def kept(stored, loaded):
    """Whether all that was stored is still there. A later release may add fields."""
    if isinstance(stored, dict):
        return all(kept(value, loaded[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return all(kept(*pair) for pair in zip(stored, loaded, strict=True))
    return stored == loaded


@pytest.mark.parametrize("verb", ["diagnose", "score", "select", "compare", "improve", "forecast"])
def test_a_report_of_version_1_opens_whole(verb):
    report = baho.load(FIXTURES / f"{verb}.json")
    assert kept(json.loads((FIXTURES / f"{verb}.json").read_bytes()), report.to_dict())
    assert report.verb == verb
    assert "<html" in report.to_html()


def test_advice_of_version_1_can_be_applied():
    advice = baho.load(FIXTURES / "improve.json").improvement.steps[-1].advice
    rows = pd.concat([NEW_ROWS] * 60)
    model = baho.apply(advice, "linear").fit(rows, [3, 0] * 60)
    assert model.predict(NEW_ROWS) == pytest.approx([3, 0], abs=0.1)


def test_a_model_of_version_1_predicts_as_it_did():
    needs = json.loads(zipfile.ZipFile(FIXTURES / "model.skops").read("requirements.json"))
    assert needs["format"] == 1
    assert not any(name.startswith("baho") for name in needs["trusted"])
    if version("scikit-learn").split(".")[:2] != needs["requires"]["scikit-learn"].split(".")[:2]:
        pytest.skip("scikit-learn does not promise to open the models of another release")
    model = skops.io.load(FIXTURES / "model.skops", trusted=needs["trusted"])
    assert model.predict(NEW_ROWS) == pytest.approx([3.0300168202741453, 0.14290773988221872])
