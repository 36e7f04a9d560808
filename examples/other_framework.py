"""Judge predictions that were made elsewhere. A few lines of numpy stand in for PyTorch, R or a vendor."""

import numpy as np
import pandas as pd

import baho

random = np.random.default_rng(0)
customers = pd.DataFrame({"months": random.integers(1, 72, 5000), "plan": random.choice(["monthly", "yearly"], 5000)})
is_new = (customers.months <= 12) & (customers.plan == "monthly")
risk = random.normal(-3, 2.5, 5000)
churned = random.random(5000) < 1 / (1 + np.exp(-risk - 3 * is_new))
proba = 1 / (1 + np.exp(-risk))  # this model knows nothing of new customers

# `features` lets baho look for slices where the model fails; `min_recall` chooses the threshold.
report = baho.score(churned, proba=proba, features=customers, min_recall=0.8)
print(report)

auc = report.metrics["roc_auc"]
print(f"\nROC AUC is {auc.value:.3f}, and at least {auc.low:.3f}.")
report.save("other-framework.md")  # for a pull request
