"""Rows were interpolated between others before the split, as SMOTE does."""

from dataclasses import replace

import numpy as np

from baho.checks.check import Check, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import Repair
from baho.data.interpolation import REAL
from baho.data.labels import quoted
from baho.data.task import Task
from baho.report.findings import Finding


def synthetic_rows(context: CheckContext) -> Result:
    data = context.data
    if data.made_from is None or not (made := data.made_from[:, 0] != REAL).any():
        return Passed("No rows lie on the line between two others.")
    classes = np.unique(data.y[made])
    whose = f" of class {quoted(data.classes[classes[0]])}" if data.classes and len(classes) == 1 else ""
    message = f"{made.sum():,} rows{whose} lie on the line between two others, as SMOTE makes them."
    return Finding(
        "synthetic_rows", message, evidence={"synthetic": float(made.sum()), "rows": float(len(data))}, serious=True
    )


def _real_rows_only(context: CheckContext, _: Finding) -> Repair:
    way_out = "Give baho the real rows, and resample inside the model, as imbalanced-learn's pipeline does."
    return Repair("on real rows only", way_out, change_rows=_with_parents)


def _with_parents(data: Task) -> Task:
    if data.parents is None or data.made_from is None:
        return replace(data, parents=data.made_from)
    return replace(data, parents=np.where(data.parents == REAL, data.made_from, data.parents))


CHECK = Check("synthetic_rows", synthetic_rows, repair=_real_rows_only, priority=40)
