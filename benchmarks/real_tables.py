"""Whether baho's score can be believed on published tables, whose leaks and groups are their own.

    python benchmarks/real_tables.py [--part development|held_out] [--only A,B] [--cases FILE] [--references FILE]

It exits with 1 if a figure misses its target. Tune on the development part alone: the held-out part is for the figures
that are published. Once its misses have been studied, it joins the development part, and new tables take its place.

real_tables.csv names the tables. Its labels are model-labelled, from each table's documentation and columns, before
baho was run on any of them:

- `leaks` are columns made from the target, or known only with it.
- `key` is the unit that the rows repeat. A table with neither leaks nor a key is sound.
- `left_out` are columns that no model is given: those whose status is ambiguous, and some keys, so that their groups
  have to be found from the other columns.

A table's true loss is a small random forest's in plain scikit-learn, without the leaks and on units that it has not
seen. Its naive loss is the same forest's with the leaks and on shuffled rows.
"""

import argparse
import json
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import published
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import mean_squared_error, recall_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import baho

LABELS = Path(__file__).with_suffix(".csv")
ROWS = 1200
UNITS = 20  # a table of large units gets more rows, so that about this many are left
SMALLEST_CLASS = 10  # the recall of a smaller class is mostly noise
INFLATION = 0.10  # a score is clearly inflated from this share of a constant guess's loss
SLACK = 0.05  # an interval may miss the true loss by this share of a constant guess's loss


@dataclass(frozen=True)
class Case:
    """One row of real_tables.csv. Lists of columns are separated by spaces."""

    table: str
    part: str
    target: str
    task: str
    leaks: str
    key: str
    left_out: str
    why: str

    @property
    def kind(self):
        if self.leaks:
            return "leak"
        return "groups" if self.key else "sound"

    @property
    def name(self):
        return self.table.partition("/")[2]


def read_cases(path):
    return [Case(**row) for row in pd.read_csv(path, keep_default_na=False).to_dict("records")]


def load(case):
    """The features, the target and each row's unit, for a sample of whole units in the published order."""
    frame = published.read(case.table)
    frame = frame[frame[case.target].notna()].reset_index(drop=True)
    units = frame[case.key] if case.key else frame.index.to_series()
    rows_by_unit = units.groupby(units).size()
    budget = max(ROWS, UNITS * rows_by_unit.median())
    rows_so_far = rows_by_unit.sample(frac=1, random_state=0).cumsum()
    chosen = units.map(rows_so_far) <= budget
    frame, units = frame[chosen].reset_index(drop=True), units[chosen].to_numpy()
    return frame.drop(columns=[case.target, *case.left_out.split()]), frame[case.target], units


def everyday_model(task, X):
    """A small random forest on imputed numbers and ordinal codes."""
    numeric = X.select_dtypes("number").columns.tolist()
    categorical = X.columns.drop(numeric).tolist()
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2)
    prepare = make_column_transformer((SimpleImputer(add_indicator=True), numeric), (encoder, categorical))
    forest = RandomForestClassifier if task == "classification" else RandomForestRegressor
    return make_pipeline(prepare, forest(n_estimators=30, max_features=0.4, random_state=0))


def scored_classes(y):
    return [label for label, rows in y.value_counts().items() if rows >= SMALLEST_CLASS]


def validation_loss(task, X, y, folds):
    """The mean squared error, or one minus the balanced accuracy, of out-of-fold predictions."""
    predicted = cross_val_predict(everyday_model(task, X), X, y, cv=folds)
    if task == "regression":
        return mean_squared_error(y, predicted)
    return 1 - recall_score(y, predicted, labels=scored_classes(y), average="macro")


def reference_losses(case):
    """The true loss, the naive loss and a constant guess's loss. None of them depends on baho."""
    X, y, units = load(case)
    shuffled = KFold(5, shuffle=True, random_state=0)
    honest = GroupKFold(5).split(X, groups=units) if case.key else shuffled
    return {
        "true": validation_loss(case.task, X.drop(columns=case.leaks.split()), y, honest),
        "naive": validation_loss(case.task, X, y, shuffled),
        "constant": y.var() if case.task == "regression" else 1 - 1 / len(scored_classes(y)),
    }


def references(cases, cache):
    """The reference losses of each case that is not sound, by table. The CSV file `cache`, if given, keeps them.

    A cached row is used only while the table's labels are the ones that it was computed from.
    """
    known = {}
    if cache and cache.exists():
        known = pd.read_csv(cache, index_col="labels").to_dict("index")
    losses = {}
    for case in cases:
        if case.kind == "sound":
            continue
        labels = "|".join([case.table, case.target, case.task, case.leaks, case.key, case.left_out])
        if labels not in known:
            known[labels] = reference_losses(case)
            if cache:
                pd.DataFrame.from_dict(known, orient="index").to_csv(cache, index_label="labels")
        losses[case.table] = known[labels]
    return losses


def outcome(case, losses):
    """What baho says of a table and, given its reference losses, how near that is to the truth."""
    X, y, _ = load(case)
    metric = "mse" if case.task == "regression" else "balanced_accuracy"
    report = baho.diagnose(everyday_model(case.task, X), X, y, metric=metric, remedies=(), n_jobs=1)
    serious = [" ".join([finding.code, *map(str, finding.columns)]) for finding in report.findings if finding.serious]
    suspect = report.verdict.kind == "suspect"
    row = {"table": case.table, "kind": case.kind, "suspect": suspect, "findings": "; ".join(serious)}
    if losses is None:
        return row

    score = report.scores.headline
    least, most = (score.low, score.high) if case.task == "regression" else (1 - score.high, 1 - score.low)
    true, constant = losses["true"], losses["constant"]
    too_good = (true - most) / constant > SLACK
    too_bad = (least - true) / constant > SLACK
    row["inflated_by"] = (true - losses["naive"]) / constant
    row["still_inflated_by"] = (true - (least + most) / 2) / constant
    row["passed"] = bool(too_good and not suspect)
    row["right"] = not (too_good or too_bad)
    return row


def print_counts(rows):
    """Prints the three figures, and returns whether all of them meet their targets."""
    inflated = [row for row in rows if row["kind"] != "sound" and row["inflated_by"] >= INFLATION]
    sound = [row for row in rows if row["kind"] == "sound"]
    figures = [
        ("Inflated scores that pass", [row["passed"] for row in inflated], "at most", 5),
        ("Sound tables called suspect", [row["suspect"] for row in sound], "at most", 4),
        ("Corrected scores that are right", [row["right"] for row in inflated], "at least", 85),
    ]
    all_met = True
    for title, answers, bound, percent in figures:
        excess = 100 * sum(answers) - percent * len(answers)
        met = excess <= 0 if bound == "at most" else excess >= 0
        all_met = all_met and met
        print(f"{title}: {sum(answers)} of {len(answers)} (target: {bound} {percent}%{'' if met else ', missed'})")
    return all_met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=["development", "held_out"], default="development")
    parser.add_argument("--only", metavar="A,B", help="run only these tables of the part, named without their package")
    parser.add_argument("--cases", metavar="FILE", type=Path, help="write each table's outcome to this CSV file")
    parser.add_argument("--references", metavar="FILE", type=Path, help="cache the reference losses in this CSV file")
    args = parser.parse_args()

    cases = [case for case in read_cases(LABELS) if case.part == args.part]
    if args.only:
        names = set(args.only.split(","))
        if unknown := names - {case.name for case in cases}:
            parser.error(f"the {args.part} part of {LABELS.name} has no table named {', '.join(sorted(unknown))}")
        cases = [case for case in cases if case.name in names]

    warnings.simplefilter("ignore")
    losses = references(cases, args.references)
    rows = []
    for case in cases:
        rows.append(outcome(case, losses.get(case.table)))
        print(json.dumps(rows[-1]), file=sys.stderr)
        if args.cases:
            pd.DataFrame(rows).to_csv(args.cases, index=False)
    return 0 if print_counts(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
