"""Diagnose a statsmodels GLM of claim counts, whose formula misses that both young and old drivers claim more."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

import baho

random = np.random.default_rng(0)
drivers = pd.DataFrame({"age": random.uniform(18, 85, 1500), "area": random.choice(["town", "country"], 1500)})
drivers["claims"] = random.poisson(np.exp(((drivers.age - 50) / 25) ** 2 + 0.5 * (drivers.area == "town")))


def glm(X, y, terms="age + area"):
    """The result has a `predict` of its own, so the Learner needs no second function."""
    return smf.glm(f"claims ~ {terms}", X.assign(claims=y), family=sm.families.Poisson()).fit()


learner = baho.Learner(glm)
print(baho.diagnose(learner, drivers, "claims", metric="poisson_deviance", cv=4))

# Any keyword of the function can be searched.
formulas = {"terms": ["age + area", "bs(age, df=4, lower_bound=18, upper_bound=85) + area"]}
print(baho.select(learner, drivers, "claims", grid=formulas, metric="poisson_deviance", cv=4))
