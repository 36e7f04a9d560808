import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from baho.advice.remedies.catalogue import built_in
from baho.cli import early_errors
from baho.data.reading import ReadOptions, refuse_missing_columns
from baho.errors import InputError
from baho.learners.named import NAMES
from baho.report.conclusions import MORE_DATA

FITTING = ("diagnose", "select", "improve", "compare")
SLIPS = {
    "gone.csv --target price": "gone.csv",
    "t.csv --target prise": 'Did you mean "price"?',
    "large.parquet --target prise": 'Did you mean "price"?',
    "t.csv --target price --group shops": 'Did you mean "shop"?',
    "t.csv --target price --drop shops --model mine.py:model": 'Did you mean "shop"?',
    "t.csv --target price --model forrest": 'Did you mean "forest"?',
    "t.csv --target price --param depth": "--param takes a name and a value",
    "t.csv --target price --ignore leek": 'Did you mean "leak"?',
    "t.csv --target price --encoding klingon": "no text encoding",
    "t.csv --target price --jobs 0": "whole number of jobs",
    "t.csv --target price --require nonsense": "nonsense",
    "t.csv --target price --validation gone.csv": "gone.csv",
}
LINES = {f"{verb} {slip}": message for verb in FITTING for slip, message in SLIPS.items()} | {
    "diagnose t.csv --target price --remedy treshold": 'Did you mean "threshold"?',
    "diagnose t.csv --target prise --model m.skops --validation t.csv": 'Did you mean "price"?',
    "select t.csv --target price --degree two": "--degree takes whole numbers",
    "compare t.csv --target price --pred size --pred sise": 'Did you mean "size"?',
    "score t.csv --truth prise --pred size": 'Did you mean "price"?',
    "audit m.skops gone.csv --target price": "gone.csv",
    "audit m.skops t.csv --target prise": 'Did you mean "price"?',
    "audit m.skops t.csv --train t.csv --target price --by shops": 'Did you mean "shop"?',
    "predict m.skops gone.csv": "gone.csv",
    "predict m.skops t.csv --key shops": 'Did you mean "shop"?',
    "predict m.skops t.csv --out p.docx": "p.docx",
}
SCRIPT = """
import contextlib, io, json, sys
from baho.cli.app import main

for line in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            main(line.split())
        except SystemExit as end:
            print(json.dumps([end.code, said.getvalue(), "sklearn" in sys.modules]))
"""


def test_a_slip_is_refused_before_scikit_learn_is_imported(tmp_path):
    (tmp_path / "t.csv").write_text("size,shop,price\n1,a,2\n3,b,4\n")
    pd.DataFrame({"price": np.random.default_rng(0).random(200_000)}).to_parquet(tmp_path / "large.parquet")
    (tmp_path / "mine.py").write_text("from sklearn.linear_model import Ridge as model")
    (tmp_path / "m.skops").write_text("never opened")
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, *LINES], text=True, cwd=tmp_path)
    for (line, message), result in zip(LINES.items(), printed.splitlines(), strict=True):
        code, said, is_imported = json.loads(result)
        assert (code, message in said, is_imported) == (2, True, False), (line, said)


def test_the_command_knows_every_model_and_remedy():
    assert early_errors.MODELS == NAMES
    assert set(early_errors.REMEDIES) == {*built_in(), MORE_DATA}


def test_a_trained_model_may_know_that_the_file_has_no_header(tmp_path):
    (file := tmp_path / "t.csv").write_text("1,a,2\n3,b,4\n")
    refuse_missing_columns(file, ReadOptions(needed=("column3",)), may_change=True)
    with pytest.raises(InputError, match="--no-header"):
        refuse_missing_columns(file, ReadOptions(needed=("column3",)))
