"""The out-of-fold predictions as a table, ready to join back."""

import numpy as np
import pandas as pd

from baho.data.labels import Classes
from baho.fitting.trial import Trial
from baho.report.files import AnyPath
from baho.report.sheets import write_table


def write_predictions(trial: Trial, path: AnyPath | None) -> None:
    if path is None or trial.data.row_names is None:
        return
    p = trial.validation[0]
    folds = np.zeros(len(trial.data), dtype=int)
    for number, fold in enumerate(trial.folds, 1):
        folds[fold.validation] = number
    table = {"row": trial.data.row_names.loc[p.positions].array, "fold": folds[trial.positions]}
    if p.task == "regression":
        table |= {"truth": p.truth, "prediction": p.pred}
    else:
        table |= {"truth": Classes(p.classes).decode(p.truth), "prediction": Classes(p.classes).decode(p.pred)}
    if p.score is not None:
        columns = (
            np.column_stack([1 - p.score if p.is_probability else -p.score, p.score]) if p.score.ndim == 1 else p.score
        )
        prefix = "p" if p.is_probability else "score"
        table |= {f"{prefix}_{label}": column for label, column in zip(p.classes, columns.T, strict=True)}
    write_table(path, [pd.DataFrame(table | ({} if p.weights is None else {"weight": p.weights}))])
