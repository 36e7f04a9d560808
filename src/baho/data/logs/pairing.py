"""Which of a log's columns to follow, which training column measures the same, and the one run that they describe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from baho.data.logs.names import Name, parse_name
from baho.data.logs.sources import Log, Series
from baho.data.reading.layout import find_column
from baho.errors import InputError, suggest
from baho.options import CurvesOptions


class LogColumn(NamedTuple):
    name: str
    series: Series
    higher_is_better: bool = False


@dataclass(frozen=True)
class TrainingCurve:
    """One run's figures for one measure. It has at least one side, and in each the steps rise."""

    name: str
    unit: str
    measure: str
    validation: LogColumn | None
    train: LogColumn | None
    accuracy: LogColumn | None = None  # on the validation rows, beside a loss
    learning_rate: LogColumn | None = None
    notes: tuple[str, ...] = ()

    @property
    def lead(self) -> LogColumn:
        lead = self.validation or self.train
        assert lead
        return lead


def pair_columns(log: Log, options: CurvesOptions) -> TrainingCurve:
    """The validation loss and its training twin, unless the options name others."""
    names = {column: parse_name(column) for column in log.columns}
    trains, validations = _sides(log, names)
    train, validation = _chosen(list(log.columns), trains, validations, options)
    if not train and not validation:
        found = suggest("", log.columns) if log.columns else "It has no column of numbers."
        raise InputError(f"The log names no loss or score. Name one with --validation-column. {found}")
    notes = list(log.notes)
    for empty in (one for one in names if names[one] == ("validation", ("loss",)) and one not in validations.values()):
        if not len(log.columns[empty].finite().steps):
            notes.append(f'"{empty}" holds no finite figure. If it is NaN, check the validation rows.')
    lead = names[(validation or train)[0]]
    sets = [column for column in log.columns if names[column] == lead]
    higher = _higher_is_better(lead, log.columns[(train or validation)[0]], options.get("mode"), notes)
    if not train and len(sets) == 2 and not options.get("validation_column"):
        train, validation = ([one] for one in sorted(sets, key=lambda one: _last(log.columns[one]), reverse=higher))
        notes.append(f'"{train[0]}" ends better than "{validation[0]}", so it was taken for the training rows.')
    if not train and (others := [one for one in trains.values() if "loss" in names[one].measure]):
        notes.append(f'"{others[0]}" does not measure what "{validation[0]}" does, so the two are not compared.')

    scores = [] if higher else [one for one in validations.values() if names[one].higher_is_better]
    scores.sort(key=lambda one: (not any(word in one.lower() for word in ("acc", "top", "map")), len(names[one].words)))
    rates = [column for column, name in names.items() if name.is_learning_rate]
    continues = _continuations(log.columns[(train or validation)[0]], log.unit, notes)

    def column(parts: Sequence[str], higher_is_better: bool) -> LogColumn | None:
        if not parts:
            return None
        series = [_one_run(log.columns[part], continues, averages=parts is train) for part in parts]
        return LogColumn(" + ".join(parts), _summed(series), higher_is_better)

    followed, twin = column(validation, higher), column(train, higher)
    if followed and twin and twin.series.steps[-1] > 2 * (last := followed.series.steps[-1]) + 1:
        twin = twin._replace(series=twin.series._replace(steps=twin.series.steps * last / twin.series.steps[-1]))
        notes.append(f'"{twin.name}" counts its steps in another unit, and was spread over those of "{followed.name}".')
    measure = "loss" if len(validation or train) > 1 else lead.measure
    return TrainingCurve(
        log.name, log.unit, measure, followed, twin, column(scores[:1], True), column(rates[:1], False), tuple(notes)
    )


def _sides(log: Log, names: Mapping[str, Name]) -> tuple[dict[str, str], dict[str, str]]:
    """The training columns and the validation columns, each by what it measures.

    Test columns stand in where there are no validation columns. A column that names no side is of the training rows,
    as in Keras, unless it is a score in a log that marks its training columns, as in fastai.
    """
    counts = {column: int(np.isfinite(series.values).sum()) for column, series in log.columns.items()}
    # The last wins, so of twins, such as a loss by step and by epoch, it is the smoother one that has any figures.
    ordered = sorted(names, key=lambda column: (counts[column] > 1, -counts[column]))
    trains, validations, tests, unmarked = (
        {names[column].measure: column for column in ordered if names[column].side == side}
        for side in ("train", "validation", "test", None)
    )
    validations = validations or tests
    for measure, column in unmarked.items():
        if trains and validations and names[column].higher_is_better and measure not in validations:
            validations[measure] = column
        else:
            trains.setdefault(measure, column)
    in_order = sorted(validations.items(), key=lambda item: list(names).index(item[1]))
    # An empty column was not measured, unless its training twin is empty too: then the run was NaN from the start.
    lost = {measure for measure, column in trains.items() if not counts[column]}
    return trains, {measure: column for measure, column in in_order if counts[column] or measure in lost}


def _chosen(
    columns: list[str], trains: Mapping[str, str], validations: Mapping[str, str], options: CurvesOptions
) -> tuple[list[str], list[str]]:
    """The training and the validation columns to follow. Where a side has several, they are the parts of a loss."""
    train, validation = (
        [find_column(named, columns)] if named else []
        for named in (options.get("train_column"), options.get("validation_column"))
    )
    if validation:
        measures = [parse_name(validation[0]).measure]
    elif metric := options.get("metric"):
        measures = [parse_name(metric).measure]
        if measures[0] not in {*validations, *trains}:
            known = [*validations.values(), *trains.values()]
            raise InputError(f'The log has no figures for the metric "{metric}". {suggest(metric, known or columns)}')
        validation = [metric] if metric in columns and parse_name(metric).side in ("validation", "test") else []
    else:
        measures = [parse_name(train[0]).measure] if train and not validations else _default(validations or trains)
        if train and parse_name(train[0]).measure in validations:
            measures = [parse_name(train[0]).measure]
    validation = validation or [validations[one] for one in measures if one in validations]
    if not train and all(one in trains and trains[one] not in validation for one in measures):
        train = [trains[one] for one in measures]
    return train, validation


def _default(columns: Mapping[str, str]) -> list[str]:
    """The whole loss, else its parts, else the first error, else the first score."""
    names = {measure: parse_name(column) for measure, column in columns.items()}
    whole = [measure for measure in names if measure in ("loss", "totalloss", "losstotal")]
    parts = [measure for measure, name in names.items() if "loss" in name.words]
    errors = [measure for measure, name in names.items() if name.higher_is_better is False]
    scores = [measure for measure, name in names.items() if name.higher_is_better or name.is_side]
    return whole[:1] or parts or sorted(errors, key=lambda measure: "loss" not in measure)[:1] or scores[:1]


def _last(series: Series) -> float:
    return float(series.finite().values[-1:].sum())


def _higher_is_better(name: Name, series: Series, mode: str | None, notes: list[str]) -> bool:
    if mode is not None:
        return mode == "max"
    if name.higher_is_better is not None:
        return name.higher_is_better
    rises = _last(series) > float(series.finite().values[:1].sum())
    way, other = ("higher", "min") if rises else ("lower", "max")
    notes.append(f"The figures end {way} than they began, so {way} was taken for better. If not, pass --mode {other}.")
    return rises


def _stretches(series: Series) -> list[Series]:
    """The series, cut wherever its steps go back."""
    cuts = np.flatnonzero(np.diff(series.steps) < 0) + 1
    return list(map(Series, np.split(series.steps, cuts), np.split(series.values, cuts)))


def _continuations(series: Series, unit: str, notes: list[str]) -> list[bool]:
    """For each time that the steps go back, whether the model trained on and only the count began again."""
    continues = []
    for before, after in pairwise(_stretches(series)):
        old, new = before.finite().values, after.finite().values
        is_recounted = after.steps[0] <= series.steps[0] and len(old) > 1 and len(new) > 0
        continues.append(bool(is_recounted and abs(new[0] - old[-1]) < abs(new[0] - old[0])))
    if any(continues):
        notes.append(f"The count of {unit}s begins again while the figures carry on, so the {unit}s were added up.")
    if not all(continues):
        notes.append(f"The run was resumed or restarted. Where it repeats {unit}s, only the last attempt is read.")
    return continues


def _one_run(series: Series, continues: Sequence[bool], *, averages: bool) -> Series:
    """Without the attempts that were abandoned, and with one value a step: the mean of several, or else the last."""
    first, *later = _stretches(series)
    steps, offset = [first.steps], 0.0
    for place, stretch in enumerate(later):
        if place < len(continues) and continues[place]:
            offset = steps[-1][-1] + (stretch.steps[0] == 0)
        elif stretch.steps[0] <= series.steps[0]:
            offset = 0.0
        steps.append(stretch.steps + offset)
    counted = np.concatenate(steps)
    is_kept = counted <= np.minimum.accumulate(counted[::-1])[::-1]
    distinct, places = np.unique(counted[is_kept], return_inverse=True)
    attempts = np.cumsum(np.diff(counted, prepend=counted[:1]) < 0)[is_kept]
    is_read = np.isfinite(series.values[is_kept]) & (attempts == attempts[np.cumsum(np.bincount(places)) - 1][places])
    places, values = places[is_read], series.values[is_kept][is_read]
    merged = np.full(len(distinct), np.nan)
    if averages:
        merged[places] = np.bincount(places, values)[places] / np.bincount(places)[places]
    else:
        merged[places] = values
    return Series(distinct, merged)


def _summed(parts: Sequence[Series]) -> Series:
    total = parts[0]
    for part in parts[1:]:
        steps, here, there = np.intersect1d(total.steps, part.steps, assume_unique=True, return_indices=True)
        total = Series(steps, total.values[here] + part.values[there])
    return total
