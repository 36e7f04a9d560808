"""The out-of-fold predictions as a table, ready to join back."""

import numpy as np
import pandas as pd

from baho.data.labels import Classes
from baho.report.files import AnyPath
from baho.report.sheets import write_table
from baho.resampling.result import ResampleResult


def write_predictions(result: ResampleResult, path: AnyPath | None) -> None:
    if path is None or result.data.row_names is None:
        return
    p = result.validation[0]
    folds = np.zeros(len(result.data), dtype=int)
    for number, fold in enumerate(result.folds, 1):
        folds[fold.validation] = number
    table = {"row": result.data.row_names.loc[p.positions].array, "fold": folds[result.positions]}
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
