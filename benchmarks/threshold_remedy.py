"""The held-out gain of the threshold remedy for logistic regression on the mammography table, over ten seeds.

python benchmarks/threshold_remedy.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

import baho

TABLE = Path(__file__).resolve().parents[2] / "shared" / "data" / "mammography.csv.gz"

if __name__ == "__main__":
    reports = [baho.diagnose("linear", pd.read_csv(TABLE), "class", metric="f1", seed=seed) for seed in range(10)]
    advice = [next(each for each in report.advice if each.remedy == "threshold") for report in reports]
    print(
        f"F1 {np.mean([report.scores.validation.value for report in reports]):.3f}, "
        f"gain {np.mean([each.gain.value for each in advice]):.3f}, "
        f"helps in {sum(each.outcome == 'helps' for each in advice)} of 10"
    )
