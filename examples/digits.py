"""Handwritten digits with nearest neighbours: would more rows help, and which digits get confused?"""

import numpy as np
from sklearn.datasets import load_digits

import baho

X, y = load_digits(return_X_y=True)
lookalikes = np.isin(y, [3, 8, 9])

report = baho.diagnose("knn", X[lookalikes], y[lookalikes], task="multiclass", image="8x8", goal=0.995)
print(report, end="\n\n")
print(report.to_frame("forecast"))
report.save("digits.html")  # it shows the worst errors as pictures
