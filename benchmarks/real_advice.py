"""Whether baho's verdict and advice are right on published tables, judged on rows that it never saw.

    python benchmarks/real_advice.py [--part development|held_out] [--seed N] [--only A,B] [--cases FILE]

It exits with 1 if a figure misses its target. Tune on the development tables alone: the held-out ones were listed
before baho was run on any of them, and give the published figures.

real_advice.csv names the tables. Most are surveys with a weak signal, and wages, wealth, rain and visits to a doctor
have heavy tails. `left_out` names keys, and columns that give the target away.

Each table gets a model that is too stiff, one that is too loose, and two that are usually sound. A model's true loss
is that of one fit on the given rows, scored on the others. Losses are shares of the span from a constant guess to the
best of all the models here. The forecast for more rows is held against one fit on four times the given rows.
"""

import argparse
import sys
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import published
from sklearn import clone, dummy, ensemble, linear_model, metrics, neighbors, tree
from sklearn.preprocessing import scale

import baho

TABLES = Path(__file__).with_suffix(".csv")
GIVEN_ROWS, JUDGED_ROWS = 600, 6_000
GROWN_ROWS = 4 * GIVEN_ROWS
LEVELS = 8  # of a category, that get a column each
LEARNABLE = 0.08  # of a constant guess's loss: a share of a smaller span is only noise
GOOD, FAULTY = 0.03, 0.15  # of the span: a case between the two has no clear verdict
TARGETS = {
    "verdict_accuracy": ("at least", 0.93),
    "false_advice": ("at most", 0.02),
    "worst_harm": ("at most", 0.25),
    "skill_missed": ("at most", 0.04),
    "skill_missed_with_best_bet": ("at most", 0.03),
}


def models(is_regression):
    """Lists of stiff, loose, plain and ensemble models. A table is diagnosed with one of each, in turn."""
    kind = "Regressor" if is_regression else "Classifier"
    a_tree, nearest = getattr(tree, f"DecisionTree{kind}"), getattr(neighbors, f"KNeighbors{kind}")
    forest, boosting = getattr(ensemble, f"RandomForest{kind}"), getattr(ensemble, f"GradientBoosting{kind}")

    def line(penalty):
        return linear_model.Ridge(penalty) if is_regression else linear_model.LogisticRegression(C=1 / penalty)

    return [
        [a_tree(max_depth=1), nearest(300), a_tree(max_leaf_nodes=3)],
        [a_tree(), nearest(2), boosting(n_estimators=30, learning_rate=0.8, max_depth=5)],
        [line(1), line(30)],
        [forest(30, min_samples_leaf=5, max_features=0.5), boosting(n_estimators=50, max_depth=2), forest(30)],
    ]


def seeded(model):
    return clone(model).set_params(random_state=0) if "random_state" in model.get_params() else model


@dataclass
class Table:
    """Shuffled rows as standardised numbers. The first are given to baho, and the rest judge it."""

    name: str
    is_regression: bool
    X: np.ndarray
    y: np.ndarray

    @property
    def metric(self):
        if self.is_regression:
            return "mse"
        return "roc_auc" if self.y.max() == 1 else "brier"

    def loss(self, model, rows=slice(GIVEN_ROWS, None), trained_on=slice(GIVEN_ROWS)):
        fitted, X, y = clone(model).fit(self.X[trained_on], self.y[trained_on]), self.X[rows], self.y[rows]
        if self.metric == "mse":
            return metrics.mean_squared_error(y, fitted.predict(X))
        if self.metric == "roc_auc":
            return 1 - metrics.roc_auc_score(y, fitted.predict_proba(X)[:, 1])
        return metrics.brier_score_loss(y, fitted.predict_proba(X), labels=fitted.classes_)

    def as_loss(self, score):
        return 1 - score if self.metric == "roc_auc" else score

    def covers(self, estimate, loss):
        """Whether the interval of one of baho's scores holds this loss."""
        least, most = sorted(map(self.as_loss, (estimate.low, estimate.high)))
        return least <= loss <= most

    @property
    def constant(self):
        return dummy.DummyRegressor() if self.is_regression else dummy.DummyClassifier()

    @cached_property
    def best(self):
        return min(self.loss(seeded(model)) for kind in models(self.is_regression) for model in kind)

    @cached_property
    def span(self):
        return self.loss(self.constant) - self.best

    def share(self, loss):
        """Capped, so that no one case decides a mean."""
        return float(np.clip(loss / self.span, 0, 1))

    def true_verdict(self, model):
        """None where the case is not clear-cut."""
        given = slice(GIVEN_ROWS)
        true, train = self.loss(model), self.loss(model, given)
        if self.is_regression:  # rows with fewer outliers are easier for any model
            train *= self.loss(self.constant) / self.loss(self.constant, given)
        if (missed := self.share(true - self.best)) < FAULTY:
            return "good_fit" if missed <= GOOD else None
        if train < self.best:
            return "high_variance"
        return "high_bias" if train >= (true + self.best) / 2 else None


def load(row, seed):
    frame, target = published.shuffled(row.table, row.target, row.left_out.split(), seed)
    frame, target = frame.head(GIVEN_ROWS + JUDGED_ROWS), target.head(GIVEN_ROWS + JUDGED_ROWS)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].where(frame[name].isin(frame[name].value_counts().index[:LEVELS]))
    numbers = pd.get_dummies(frame).astype(float)
    is_regression = row.task == "regression"
    y = target.to_numpy(float) if is_regression else pd.factorize(target, sort=True)[0]
    return Table(row.table, is_regression, scale(numbers.fillna(numbers.median())), y)


def cases(part, seed, only=()):
    """Each table that its given rows teach enough about, with each of its models."""
    listed = pd.read_csv(TABLES, keep_default_na=False)
    for turn, row in enumerate(listed[listed.part == part].itertuples(), seed):
        if only and row.table.partition("/")[2] not in only:
            continue
        table = load(row, seed)
        if table.span >= LEARNABLE * (table.span + table.best):
            yield from ((table, seeded(kind[turn % len(kind)])) for kind in models(table.is_regression))


def judge_forecast(table, model, report):
    """How far the forecast for more rows is from the truth, and how far the score as it is. Empty with no forecast."""
    forecast = next((point.score for point in report.forecast if point.rows == GROWN_ROWS), None)
    if forecast is None or forecast.low is None:
        return {}
    grown = table.loss(model, slice(GROWN_ROWS, None), slice(GROWN_ROWS))
    return {
        "forecast_covers": table.covers(forecast, grown),
        "forecast_error": table.share(abs(table.as_loss(forecast.value) - grown)),
        "no_change_error": table.share(abs(table.as_loss(report.scores.validation.value) - grown)),
    }


def judge(table, model, seed):
    report = baho.diagnose(model, table.X[:GIVEN_ROWS], table.y[:GIVEN_ROWS], metric=table.metric, seed=seed, n_jobs=1)
    changes = [advice for advice in report.advice if advice.remedy != "more_data"]
    now = table.loss(model)
    proven = [table.loss(baho.apply(advice, model)) for advice in changes if advice.outcome == "helps"]
    bets = [table.loss(baho.apply(advice, model)) for advice in changes if advice.is_best_bet]
    return {
        "table": table.name,
        "model": " ".join(repr(model).split()),
        "true_verdict": table.true_verdict(model),
        "verdict": report.verdict.kind,
        "advised": len(proven),
        "advised_falsely": sum(loss >= now for loss in proven),
        "harm": table.share(max(proven, default=now) - now),
        "bet_gain": (now - bets[0]) / table.span if bets else None,
        "missed_before": table.share(now - table.best),
        "missed_after": table.share([*proven, now][0] - table.best),
        "missed_with_bet": table.share([*proven, *bets, now][0] - table.best),
        "score_covers": table.covers(report.scores.validation, now),
        **judge_forecast(table, model, report),
    }


def figures(judged):
    clear = judged.dropna(subset="true_verdict")
    return {
        # Balanced over the three true verdicts, so that always naming the commonest scores a third.
        "verdict_accuracy": (clear.verdict == clear.true_verdict).groupby(clear.true_verdict).mean().mean(),
        "false_advice": judged.advised_falsely.sum() / max(judged.advised.sum(), 1),
        "worst_harm": judged.harm.max(),
        "skill_missed": judged.missed_after.mean(),
        "skill_missed_with_best_bet": judged.missed_with_bet.mean(),
    }


def print_figures(judged):
    """Returns whether all of them meet their targets."""
    bets = judged.bet_gain.dropna()
    print(pd.crosstab(judged.true_verdict, judged.verdict), end="\n\n")
    print(f"{len(judged)} cases on {judged.table.nunique()} tables; {judged.advised.sum()} pieces of advice help")
    print(f"skill missed before advice: {judged.missed_before.mean():.3f}")
    print(
        f"{(bets > 0).sum()} of {len(bets)} best bets gain: {bets.mean():+.3f} on average, {bets.min():+.3f} at worst"
    )
    print(f"the score's interval covers: {judged.score_covers.mean():.3f}")
    print(
        f"{judged.forecast_error.count()} forecasts: the interval covers {judged.forecast_covers.mean():.3f}, and the "
        f"error is {judged.forecast_error.mean() / judged.no_change_error.mean():.3f} of that of no change"
    )
    # baho gives a suspect table's advice for the model without the column in doubt, which no judge here knows of.
    all_met, believed = True, figures(judged[judged.verdict != "suspect"])
    print(f"{'':<28}{'all':>7}{'not suspect':>13}")
    for name, value in figures(judged).items():
        bound, target = TARGETS[name]
        met = value <= target if bound == "at most" else value >= target
        all_met = all_met and met
        print(f"{name:<28}{value:7.3f}{believed[name]:13.3f}   target: {bound} {target}{'' if met else ', missed'}")
    return all_met


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=["development", "held_out"], default="development")
    parser.add_argument("--seed", type=int, default=0, help="draws other rows, and pairs tables with other models")
    parser.add_argument("--only", metavar="A,B", help="run only these tables, named without their package")
    parser.add_argument("--cases", metavar="FILE", type=Path, help="write each case's outcome to this CSV file")
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    chosen = cases(args.part, args.seed, args.only.split(",") if args.only else ())
    judged = pd.DataFrame(judge(table, model, args.seed) for table, model in chosen)
    if args.cases:
        judged.to_csv(args.cases, index=False)
    return 0 if print_figures(judged) else 1


if __name__ == "__main__":
    sys.exit(main())
