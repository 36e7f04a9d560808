"""A rare class: why accuracy misleads, and what moving the threshold wins."""

from sklearn.datasets import make_classification

import baho

X, y = make_classification(2000, n_features=6, n_informative=3, weights=[0.96], flip_y=0, class_sep=0.8, random_state=3)

# Always saying "no" is 96% accurate, and useless.
print(baho.score(y, [0] * len(y)), end="\n\n")

# With so few positives baho judges by F1. A lower threshold and class weights are the usual remedies.
report = baho.diagnose("linear", X, y, remedies=["threshold", "class_weights"])
print(report)

# Each piece of advice that was tried is a plain scikit-learn estimator.
threshold = next(advice for advice in report.advice if advice.remedy == "threshold")
model = baho.apply(threshold, "linear").fit(X, y)
print(f"\nWith the new threshold it flags {model.predict(X).sum()} rows; {y.sum()} are positive.")

report.save("skewed-classes.html")  # it has a slider for the threshold
