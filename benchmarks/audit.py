"""Whether `audit` names the cause when the new rows of a published table are changed, and none when they are not.

    python benchmarks/audit.py [--seed N] [--cases FILE]

Each table trains a linear model and a forest or boosting. Their new rows are drawn from the rest of the table, as they
are or with one of the changes below. A change is harmful if it raises the model's loss on the new rows by a fifth,
which is measured without baho. The tables and the changes were listed before any run. Tune nothing on them.
"""

import argparse
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import published
from sklearn import clone, ensemble, linear_model
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import baho

TRAINING_ROWS, NEW_ROWS = 1_000, 600
HARMFUL = 1.2  # times the usual loss
TABLES = {  # the target, whether it holds classes, and the columns left out
    "ggplot2/diamonds": ("price", False, []),
    "AER/CPS1988": ("wage", False, []),
    "Ecdat/Computers": ("price", False, []),
    "modeldata/deliveries": ("time_to_delivery", False, []),
    "modeldata/hotel_rates": ("avg_price_per_room", False, ["arrival_date", "agent", "company", "country"]),
    "wooldridge/gpa2": ("colgpa", False, []),
    "modeldata/credit_data": ("Status", True, []),
    "modeldata/mlc_churn": ("churn", True, ["state"]),
    "modeldata/hpc_data": ("class", True, []),
    "modeldata/wa_churn": ("churn", True, []),
    "Ecdat/HI": ("whi", True, ["wght"]),
    "DAAG/spam7": ("yesno", True, []),
}
LEARNERS = {  # for numbers, and for classes
    "linear": (linear_model.Ridge(), linear_model.LogisticRegression(max_iter=500)),
    "forest": (
        ensemble.RandomForestRegressor(30, min_samples_leaf=3, max_features=0.4),
        ensemble.RandomForestClassifier(30, min_samples_leaf=3),
    ),
    "boosting": (
        ensemble.HistGradientBoostingRegressor(max_iter=40, max_depth=4),
        ensemble.HistGradientBoostingClassifier(max_iter=40, max_depth=4),
    ),
}


@dataclass
class InUse:
    """A trained model, and the rows of its table that it has not seen."""

    model: Pipeline
    has_classes: bool
    X: pd.DataFrame
    y: pd.Series
    rng: np.random.Generator

    def losses(self, X, y):
        """Each row's squared error, of the number or of the probabilities."""
        if not self.has_classes:
            return (self.model.predict(X) - y.to_numpy()) ** 2
        return ((self.model.predict_proba(X) - (y.to_numpy()[:, None] == self.model.classes_)) ** 2).sum(axis=1)

    def draw(self, weights=None):
        chances = None if weights is None else weights / weights.sum()
        rows = self.rng.choice(len(self.X), NEW_ROWS, replace=False, p=chances)
        return self.X.loc[rows].reset_index(drop=True), self.y.loc[rows].reset_index(drop=True)

    @cached_property
    def reliance(self):
        """The loss with each column shuffled, the highest first."""
        X, y = self.draw()
        lost = {name: self.losses(X.assign(**{name: self.rng.permutation(X[name])}), y).mean() for name in X}
        return pd.Series(lost).sort_values(ascending=False)

    @property
    def numbers(self):
        """The columns of measurements and counts, those that matter most first."""
        return [name for name in self.reliance.index if self.X[name].dtype.kind in "if" and self.X[name].nunique() > 5]

    @property
    def categories(self):
        return [name for name in self.reliance.index if self.X[name].dtype.kind == "O"]


# A change returns the new features, their target and any column that it broke; or None where it does not fit the table.


def unchanged(used):
    return *used.draw(), None


def with_column(used, name, change):
    X, y = used.draw()
    return X.assign(**{name: change(X[name])}), y, name


def other_units(used):
    """As when centimetres arrive for inches."""
    return with_column(used, used.numbers[0], lambda values: values * 2.54)


def lost_values(used):
    return with_column(used, used.numbers[0], lambda values: values.mask(used.rng.random(NEW_ROWS) < 0.7))


def zero_for_unknown(used):
    return with_column(used, used.numbers[0], lambda values: values.mask(used.rng.random(NEW_ROWS) < 0.5, 0))


def other_spelling(used):
    return with_column(used, used.categories[0], lambda values: values.str.swapcase()) if used.categories else None


def reversed_shares(used):
    """The rare classes become the common ones."""
    if not used.has_classes:
        return None
    return *used.draw(used.y.map(used.y.value_counts()).to_numpy(float) ** -2), None


def hardest_segment(used):
    """Only the rows of the category, or of the top or bottom quarter of a column, on which the model errs most."""
    X, losses = used.X, used.losses(used.X, used.y)
    segments = [X[name] == value for name in used.categories for value in X[name].dropna().unique()]
    segments += [X[name] <= X[name].quantile(0.25) for name in used.numbers]
    segments += [X[name] >= X[name].quantile(0.75) for name in used.numbers]
    hardest = max((rows for rows in segments if rows.sum() >= NEW_ROWS), key=lambda rows: losses[rows].mean())
    return *used.draw(hardest.to_numpy(float)), None


def with_target(used, X, y, is_moved):
    """The chosen rows get the next class, or a number that is one standard deviation higher."""
    if not used.has_classes:
        return X, y + is_moved * used.y.std(), None
    classes = used.model.classes_
    return X, y.mask(is_moved, y.map(dict(zip(classes, np.roll(classes, 1), strict=True)))), None


def segment_moves(used):
    X, y = used.draw()
    column = X[used.numbers[1]]
    return with_target(used, X, y, column.rank(method="first", pct=True) > 0.6)


def random_rows_move(used):
    """As when the target comes to depend on something that no column holds."""
    return with_target(used, *used.draw(), used.rng.random(NEW_ROWS) < 0.25)


CHANGES = {
    "none": [unchanged] * 2,
    "broken_column": [other_units, lost_values, zero_for_unknown, other_spelling],
    "class_share": [reversed_shares],
    "population": [hardest_segment],
    "relation": [segment_moves, random_rows_move],
}


def trained(learner, X, y, seed):
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(prepare, clone(learner).set_params(random_state=seed)).fit(X, y)


def judge(table, learner, seed):
    """Yields what `audit` says of each change."""
    target, has_classes, left_out = TABLES[table]
    X, y = published.shuffled(table, target, left_out, seed)
    train = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
    model = trained(LEARNERS[learner][has_classes], *train, seed)
    unseen = (part[TRAINING_ROWS:].reset_index(drop=True) for part in (X, y))
    used = InUse(model, has_classes, *unseen, np.random.default_rng([seed, list(LEARNERS).index(learner)]))
    usual = used.losses(used.X, used.y).mean()
    options = {"train": train, "metric": "brier" if has_classes else "mse", "seed": seed, "n_jobs": 1}
    for cause, changes in CHANGES.items():
        for change in changes:
            if (changed := change(used)) is None:
                continue
            X_new, y_new, column = changed
            shift = baho.audit(model, X_new, y_new, **options).shift
            row = {"table": table, "model": learner, "change": change.__name__, "cause": cause, "said": shift.kind}
            row["loss"] = used.losses(X_new, y_new).mean() / usual
            if column and row["loss"] >= HARMFUL:
                row["named"] = column in shift.columns[:1]
                row["named without labels"] = column in baho.audit(model, X_new, **options).shift.columns[:1]
            yield row


def count(title, answers):
    print(f"{title}: {int(answers.sum())} of {len(answers)} ({answers.mean():.0%})")


def print_figures(judged):
    sound, changed = judged[judged.cause == "none"], judged[judged.cause != "none"]
    harmful, slight = changed[changed.loss >= HARMFUL], changed[changed.loss < HARMFUL]
    print(pd.crosstab(harmful.cause, harmful.said), end="\n\n")
    count("Harmful changes whose cause is named", harmful.said == harmful.cause)
    count("Harmful broken columns that are named first", harmful["named"].dropna())
    count("The same, without labels", harmful["named without labels"].dropna())
    count("Slighter changes whose cause is named", slight.said == slight.cause)
    count("Slighter changes that get a wrong cause", (slight.said != slight.cause) & (slight.said != "none"))
    count("Unchanged rows that get a cause", sound.said != "none")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="draws other rows")
    parser.add_argument("--cases", metavar="FILE", type=Path, help="write each case's outcome to this CSV file")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    pairs = [(table, name) for table, trees in zip(TABLES, cycle(["forest", "boosting"])) for name in ("linear", trees)]
    judged = pd.DataFrame(row for table, learner in pairs for row in judge(table, learner, given.seed))
    if given.cases:
        judged.to_csv(given.cases, index=False)
    print_figures(judged)


if __name__ == "__main__":
    main()
