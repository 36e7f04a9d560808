"""Choose settings on the validation rows, then test the choice once."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace as amend

from baho.metrics.predictions import Predictions
from baho.models.recipes import Estimator
from baho.models.saving import save_model
from baho.report.report import Report
from baho.tuning import selection
from baho.tuning.candidates import GridSearch, PolynomialSearch, Settings, plan_search, try_candidates
from baho.workflows.study import Shared, Study, open_study


def select(
    model: object,
    X: Any,
    y: Any,
    *,
    degrees: Iterable[int] | int | None = None,
    lambdas: Iterable[float] | float | None = None,
    grid: Mapping[str, Any] | None = None,
    save: str | Path | None = None,
    **shared: Unpack[Shared],
) -> Report:
    """Tries every candidate on the same folds, picks the best, and scores it once on the test rows.

    For a linear model the candidates are `degrees` × `lambdas`. `grid` maps any settings of any model to their
    values. With neither, the usual grid for the model is tried, and widened while the best lies on its edge.
    `save` is a file for the model that was tested.
    """
    with open_study([model], X, y, shared) as study:
        metric = study.metric
        search = plan_search(study.lab, study.resolve(model), degrees, lambdas, grid)
        trials = try_candidates(search, metric)
        if all(trial.failure for trial in trials.values()):
            # It may lack preprocessing. If not, validating it says what is wrong.
            search = replace(search, base=study.validate(search.base).model)
            trials = try_candidates(search, metric)
        best = selection.choose(trials, metric)
        chosen = selection.describe(search, trials, best, metric)
        for remark in selection.remarks(search, trials, best):
            study.note(remark)

        fitted, test = _open_test(study, search, search.settings(best))
        report = study.report("select", trials[best], test, selection=chosen)

    if save is not None:
        save_model(fitted, save)
    metrics = selection.corrected(report.metrics, trials[best], chosen.optimism, metric)
    return amend(report, metrics=metrics, scores=amend(report.scores, validation=metrics[metric.name]))


def _open_test(study: Study, search: GridSearch, chosen: Settings) -> tuple[Estimator, Predictions]:
    if isinstance(search, PolynomialSearch) and search.path is not None:
        return search.path.test(chosen["degree"], chosen["lambda"], *study.partition.open_test())
    return study.open_test(search.model(chosen))[0]
