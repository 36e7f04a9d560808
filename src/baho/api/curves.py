"""Should this training run stop, go on, or be regularized?"""

from typing import Unpack

from baho.advice.training.appraisal import Appraisal, ranked
from baho.data.logs.pairing import pair_columns
from baho.data.logs.sources import LogLike, read_logs
from baho.data.reading import ReadOptions
from baho.errors import InputError
from baho.options import CurvesOptions, declared, takes_options
from baho.report.builder import ReportBuilder, provenance
from baho.report.estimates import Estimate, Scores
from baho.report.report import Report
from baho.report.source import Source


@takes_options
def curves(log: LogLike, **options: Unpack[CurvesOptions]) -> Report:
    """Reads a training log, and says whether to stop, go on or regularize.

    Parameters
    ----------
    log : path, frame, mapping of lists, Keras History, or a mapping from names to logs
        A file or a TensorBoard folder as a framework wrote it, or the figures themselves, such as a booster's
        `evals_result`. Several logs are ranked.

    Returns
    -------
    Report
        With the `state`, `best_step`, `best_score` and `forecast` in `training`. Of several logs that is the best,
        and `trainings` has them all.

    Examples
    --------
    >>> log = {"loss": [0.9, 0.6, 0.4, 0.3, 0.2, 0.1], "val_loss": [0.9, 0.6, 0.5, 0.55, 0.65, 0.75]}
    >>> training = baho.curves(log).training
    >>> training.state, training.best_step
    ('overfitting', 3)
    """
    for name, option in declared(CurvesOptions).items():
        option.checked(name, options.get(name))
    logs = read_logs(log, options.get("reading") or ReadOptions(), options.get("step_column"))
    followed = []
    for one in logs:
        try:
            followed.append(pair_columns(one, options))
        except InputError as error:
            raise InputError(f"{one.name}: {error}" if one.name else str(error)) from None
    for curve in followed:
        if (curve.measure, curve.lead.higher_is_better) != (followed[0].measure, followed[0].lead.higher_is_better):
            raise InputError(
                f'{followed[0].name} has "{followed[0].lead.name}" and {curve.name} has "{curve.lead.name}", which '
                "cannot be ranked together. Name a measure that they share with --metric, or read each alone."
            )
    runs = ranked([Appraisal(curve, options.get("reference")) for curve in followed])
    (best, training), goal, are_several = runs[0], options.get("goal"), len(runs) > 1
    report = ReportBuilder(
        verb="curves",
        task=None,
        metric=training.metric,
        higher_is_better=training.higher_is_better,
        rows=sum(len(curve.lead.series.finite().steps) for curve in followed),
        scores=Scores(
            Estimate(training.best_score), Estimate(reason="a log does not tell what a constant guess scores")
        ),
        training=training,
        trainings=tuple(record for _, record in runs) if are_several else (),
        shortfall=best.shortfall,
        goal=None if goal is None else best.goal(goal),
        source=Source(None if are_several else training.name or None),
        run=provenance(seed=0),
    )
    for appraisal, record in runs:
        report.note(*(f"{record.name}: {note}" if are_several else note for note in appraisal.notes))
    return report.build(options.get("origin"))
