"""A booster with early stopping, behind your own preprocessing. It needs `pip install lightgbm`."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import baho

rng = np.random.default_rng(0)
customers = pd.DataFrame(
    {
        "plan": rng.choice(["basic", "plus", "family"], 1500),
        "months": rng.integers(1, 72, 1500),
        "calls": rng.poisson(2, 1500),
    }
)
risk = 0.6 * customers.calls - 0.05 * customers.months + (customers.plan == "basic")
customers["left"] = np.where(risk + rng.logistic(size=1500) > 0.5, "yes", "no")

model = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough"),
    LGBMClassifier(n_estimators=2000, learning_rate=0.1, early_stopping_rounds=10),
)

# Each fit carves a stopping set from its own training rows, and sends it through the encoder.
report = baho.diagnose(model, customers, "left", remedies=["more_regularization", "less_regularization"])
print(report)
print("Rounds kept on each fold:", report.rounds)
