"""There are too few rows, groups or members of a class for a score to mean much."""

import numpy as np

from baho.checks.check import Check, Passed, Result
from baho.checks.context import CheckContext
from baho.data.labels import quoted
from baho.report.findings import Finding

_CODE = "too_few_rows"
# Below these, even an accuracy is known only to within about 0.15, and a class's recall to within 0.3.
_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 50, 10
_FEWEST_GROUPS = 10


def too_few_rows(context: CheckContext) -> Result:
    data = context.data.take(np.unique(np.concatenate([fold.validation for fold in context.resampling.folds])))
    distinct = np.unique(data.copies, return_index=True)[1]
    evidence = {"rows": float(len(distinct))}
    if len(distinct) < _FEWEST_ROWS:
        message = (
            f"The score rests on only {len(distinct)} {'distinct ' * data.has_copies}validation rows, so another "
            "sample could give quite another. Go by its interval, and add rows before choosing between models."
        )
        return Finding(_CODE, message, evidence=evidence, serious=len(distinct) < _FEWEST_ROWS / 2)
    if data.groups is not None and (groups := len(np.unique(data.groups))) < _FEWEST_GROUPS:
        message = f"The score rests on only {groups} groups, however many rows each has. Add groups rather than rows."
        return Finding(_CODE, message, evidence=evidence | {"groups": float(groups)})
    counts = data.take(distinct).class_counts
    if rare := int(np.count_nonzero(counts < _FEWEST_OF_A_CLASS)):
        others = f", and {rare - 1:,} more {'class has' if rare == 2 else 'classes have'} under {_FEWEST_OF_A_CLASS}"
        message = (
            f"The class {quoted(data.classes[counts.argmin()])} has only {counts.min()} of the validation rows"
            f"{others * (rare > 1)}. A few rows more or less predicted right would move any score that weighs it. "
            f"Add rows of it{'' if data.task == 'binary' else ', or merge rare classes'}."
        )
        evidence["rarest_class_rows"] = float(counts.min())
        return Finding(_CODE, message, evidence=evidence, serious=data.task == "binary")
    return Passed(f"The score rests on {len(distinct):,} rows.")


CHECK = Check("too_few_rows", too_few_rows, priority=120)
