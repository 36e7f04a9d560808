"""The CPU time of `diagnose` beside that of an earlier commit, on one core.

    BAHO_TABLES=FOLDER python benchmarks/release_speed.py COMMIT [small] [large]

The folder holds three public tables: UCI's Adult as adult.csv.gz, with the target income; UCI's SMS Spam Collection as
sms_spam.csv, and 5,000 digits of MNIST as mnist_5k.parquet, each with the target label.

Each run has a process of its own. The time does not include imports.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("BAHO_TABLES", ".")).resolve()
SMALL = [f"{table}:{model}" for table in ("number", "two", "many") for model in ("linear", "forest", "boosting")]
LARGE = ["sms:linear", "mnist:linear"]


def table(name):
    """The small ones are 800 rows of the adult table, with three kinds of target."""
    if name == "sms":
        return pd.read_csv(DATA / "sms_spam.csv"), "label"
    if name == "mnist":
        return pd.read_parquet(DATA / "mnist_5k.parquet"), "label"
    adult = pd.read_csv(DATA / "adult.csv.gz")
    jobs = ["Adm-clerical", "Craft-repair", "Exec-managerial", "Prof-specialty", "Sales"]
    adult = adult[adult.occupation.isin(jobs)].sample(800, random_state=0)
    return adult, {"number": "age", "two": "income", "many": "occupation"}[name]


def seconds_here(case):
    from baho import diagnose

    name, model = case.split(":")
    given, started = table(name), time.process_time()
    diagnose(model, *given, n_jobs=1)
    return time.process_time() - started


def seconds(source, case):
    variables = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return float(subprocess.check_output([sys.executable, __file__, "--here", case], env=variables))


def main(commit, parts):
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for part in parts:
            ratios = []
            for case in {"small": SMALL, "large": LARGE}[part]:
                then, now = seconds(Path(folder) / "src", case), seconds(ROOT / "src", case)
                ratios.append(now / then)
                print(f"{case:<18}{then:6.1f} s → {now:5.1f} s  {ratios[-1]:.2f}", flush=True)
            print(f"{part}: geometric mean {np.exp(np.log(ratios).mean()):.3f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--here":
        print(seconds_here(sys.argv[2]))
    else:
        main(sys.argv[1], sys.argv[2:] or ["small", "large"])
