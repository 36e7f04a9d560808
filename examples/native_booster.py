"""Diagnose a trained LightGBM booster with its training, validation and test files. It is never fitted again."""

import lightgbm
import numpy as np
import pandas as pd

import baho

random = np.random.default_rng(0)


def customers(rows):
    table = pd.DataFrame(random.normal(size=(rows, 6)).round(3), columns=["usage", "calls", "a", "b", "c", "d"])
    table["plan"] = random.choice(["monthly", "yearly", "family"], rows)
    risk = 1.2 * table.calls - table.usage + (table.plan == "monthly") - 0.5
    return table.assign(churned=(random.random(rows) < 1 / (1 + np.exp(-risk))).astype(int))


training = customers(800)
training.to_csv("train.csv", index=False)
customers(1000).to_csv("validation.csv", index=False)
pd.concat([customers(600), training[:200]]).to_csv("test.csv", index=False)  # a careless split

# The team's own training, with nothing to hold the trees back.
train, validation, test = (
    pd.read_csv(f"{name}.csv", dtype={"plan": "category"}) for name in ("train", "validation", "test")
)
settings = {"objective": "binary", "learning_rate": 0.3, "min_data_in_leaf": 2, "num_threads": 1, "verbose": -1}
booster = lightgbm.train(settings, lightgbm.Dataset(train.drop(columns="churned"), train.churned), 100)
booster.save_model("booster.txt")

# The same from the command line:
#   baho diagnose train.csv --target churned --model booster.txt --metric roc_auc \
#       --validation validation.csv --holdout test.csv --test
report = baho.diagnose(
    booster,
    train,
    "churned",
    validation=(validation, "churned"),
    holdout=(test, "churned"),
    test=True,
    metric="roc_auc",
)
print(report)
