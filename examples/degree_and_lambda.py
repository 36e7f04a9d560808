"""Choose a polynomial's degree and its penalty on validation rows, then test the choice once."""

import numpy as np
from matplotlib.figure import Figure

import baho

random = np.random.default_rng(0)
x = random.uniform(-3, 3, size=(120, 1))
y = x[:, 0] ** 3 - 4 * x[:, 0] + random.normal(scale=2.5, size=120)

report = baho.select("linear", x, y, degrees=range(1, 9), lambdas=[0, 0.01, 0.1, 1, 10, 100], metric="mse")
print(report)

# A low degree or a large lambda underfits (bias); a high degree or a small lambda overfits (variance).
figure = Figure(figsize=(15, 4), layout="constrained")
charts = ["validation_curve:degree", "validation_curve:lambda", "selection_map"]
for name, ax in zip(charts, figure.subplots(1, 3), strict=True):
    baho.plot(report, name, ax)
figure.savefig("degree-and-lambda.png")
