"""Another learner at the end of the user's pipeline, with the few steps that it needs beyond theirs."""

from collections.abc import Sequence

import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import TruncatedSVD
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from baho.data.containers import Features, column_names, is_flat
from baho.data.kinds import as_frame
from baho.learners.editing import edits
from baho.learners.editing.edits import Edit
from baho.learners.editing.interpreter import apply_edit
from baho.learners.library import library_of
from baho.learners.preprocessing import as_arrays, chain, one_hot, to_dense
from baho.learners.protocols import Estimator
from baho.learners.structure import base_classes, parts
from baho.learners.wrappers import grids, layers, learners, members, takes_gaps, takes_sparse

_MOST_DENSE_COLUMNS = 300  # a wider sparse matrix is reduced, since a dense copy may not fit in memory
_USUAL_SPREAD = (0.3, 3.0)  # standard deviations so near 1 need no scaling
_MOST_STANDARDISED = 100  # a wider table tends to have nearly constant columns, which standardising blows up


def adapted(
    learner: Estimator, inputs: Features, front: Sequence[Estimator], former: Estimator, *, clips: bool
) -> Estimator | None:
    """`inputs` is what the steps in `front` give the `former` learner. None where no short way leads on from there."""
    needs_scaling = not library_of(learner).is_tree_based
    if sparse.issparse(inputs):
        dense = to_dense() if inputs.shape[1] <= _MOST_DENSE_COLUMNS else TruncatedSVD(100, random_state=0)
        scaler = MaxAbsScaler() if needs_scaling and abs(inputs).max() > 10 else None
        return chain(scaler, None if takes_sparse(learner) else dense, learner)
    if is_flat(inputs) or (frame := as_frame(inputs)) is None:
        return None
    numbers = frame.select_dtypes(["number", "bool"], exclude="timedelta").astype(float)
    is_imputed = any("_BaseImputer" in base_classes(part) for step in front for part in parts(step))
    may_have_gaps = numbers.isna().any(axis=None) or (takes_gaps(former) and not is_imputed)
    steps = [SimpleImputer()] if may_have_gaps and not takes_gaps(learner) else []
    if clips:
        steps += [MinMaxScaler(clip=True), StandardScaler()]
    elif needs_scaling and not _is_scaled(numbers):
        is_distance = (
            "SVC" in {type(one).__name__ for one in learners(learner)} and numbers.shape[1] > _MOST_STANDARDISED
        )
        steps += [MinMaxScaler() if is_distance else StandardScaler()]
    others = [place for place, name in enumerate(frame) if name not in numbers]
    if not others:
        return chain(*steps, learner)
    names = column_names(inputs)
    addresses = [names[place] for place in others] if names and all(isinstance(n, str) for n in names) else others
    encoder = ColumnTransformer([("categories", one_hot(frame.iloc[:, others]), addresses)], remainder="passthrough")
    return chain(as_arrays(encoder), *steps, learner)


def unwrapping(estimator: Estimator) -> list[Edit]:
    """Takes away what is particular to the learner: a search round its pipeline, and an ensemble of pipelines."""
    for prefix, layer in layers(estimator):
        inner = members(layer) or ({"estimator": layer.estimator} if grids(layer)[1] else {})
        if any(isinstance(one, Pipeline) for part in inner.values() for one in parts(part)):
            edit = edits.unwrap(prefix.removesuffix("__"), next(iter(inner)))
            return [edit, *unwrapping(apply_edit(edit, estimator))]
    return []


def _is_scaled(numbers: pd.DataFrame) -> bool:
    """Flags count as scaled, however rare."""
    measured = numbers.loc[:, (numbers.nunique() > 2) | (numbers.abs().max() > 30)]
    return bool(measured.std().between(*_USUAL_SPREAD).all() and (measured.mean().abs() < _USUAL_SPREAD[1]).all())
