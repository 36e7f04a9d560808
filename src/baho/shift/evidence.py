"""The experiments of an audit. They go in turn: broken columns first, then what is left once those are allowed for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from baho.data.containers import with_columns
from baho.data.hashing import quick_hashes
from baho.data.kinds import values_of
from baho.data.splits import Fold
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.errors import UserCodeError
from baho.learners.fingerprints import digest
from baho.learners.learner import BaseLearner
from baho.metrics.gains import Gain, paired_gain
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.resampling.queries import Altered, Query
from baho.resampling.resampling import Request, Resampling
from baho.resampling.result import ResampleResult, Trained
from baho.resampling.validation import validate
from baho.shift import blame
from baho.shift.blame import CLEAR, SURE, FaultTest, exceeds, least_cost, loss_for
from baho.shift.class_shares import ShareShift, find_share_shift
from baho.shift.column_drift import ColumnPair, pair_columns, pair_targets, row_sizes
from baho.shift.faults import FaultFinder
from baho.shift.forests import importance_weights, relation_change
from baho.shift.imitation import NOVEL, Columns, Fault, Imitator
from baho.shift.new_rows import NewRows
from baho.shift.snippets import TableCode

# These bound the time of the experiments.
_MOST_ROWS, _MOST_COLUMNS = 5_000, 300  # of each side; those that moved most
_MOST_FAULTS = 8  # that only labels could show


@dataclass(frozen=True, eq=False)
class Evidence:
    result: ResampleResult  # of a fresh copy of the model, on the training rows
    trained: Trained
    new: Task  # a sample
    code: TableCode
    pairs: Sequence[ColumnPair]
    blamed: Sequence[FaultTest]  # the costliest first
    outside: Sequence[ColumnPair]  # in which no training row can speak for the new ones

    validation: Predictions  # of the sample of training rows that `pairs` hold,
    broken: Predictions  # of those rows with every blamed fault,
    damaged: Predictions  # and with only the faults that cannot be mended
    scored: Predictions | None  # of the new rows, where they have labels,
    mended: Predictions | None  # and of those rows with all else mended

    shares: ShareShift | None
    weights: Floats | None  # that make the old rows look like the new, where class shares do not; or else None
    relation: Gain | None
    correction: Floats | None  # that each row of `after` calls for

    @property
    def loss(self) -> Metric:
        return loss_for(self.validation)

    @property
    def sound_outside(self) -> list[ColumnPair]:
        """The columns in which the new rows lie outside the old ones, though they are not shown to be broken."""
        return [pair for pair in self.outside if not any(pair in test.fault.columns for test in self.blamed)]

    @property
    def is_past_imitating(self) -> bool:
        """Whether a blamed column holds what can neither be mended nor imitated in the validation rows."""
        return any(test.fault.columns[0] in self.outside and not test.fault.mend.columns for test in self.blamed)

    @property
    def before(self) -> Predictions:
        """The old rows, with the broken columns and the class shares of `after`."""
        return self.shares.applied(self.damaged) if self.shares else self.damaged

    @property
    def after(self) -> Predictions | None:
        """The mended new rows, but for those of a class that the model does not know."""
        return self.mended.take(self.known) if self.mended else None

    @property
    def known(self) -> np.ndarray:
        return _of_known_classes(self.new, self.result.data)

    def reweighted(self, p: Predictions, weights: Floats | None = None) -> Predictions:
        """Predictions of the old rows, weighted to look like the new ones, or by other `weights`."""
        weights = self.weights if weights is None else weights
        return p if weights is None else replace(p, weights=p.mass * weights)

    @property
    def expected(self) -> Predictions:
        """The old rows, made as like the new ones as they can be without labels."""
        return self.shares.applied(self.broken, self.shares.estimated) if self.shares else self.reweighted(self.broken)


def gather(
    resampling: Resampling, model: BaseLearner, trained: Trained, rows: NewRows, queries: Sequence[Query] = ()
) -> Evidence:
    """Cross-validates `model`, and runs every experiment. `queries` are others that the same fits should answer."""
    seed, headline, has_labels = resampling.run.seed, resampling.metric, rows.has_labels
    old, new = _samples(resampling, rows.data)
    pairs = pair_columns(old, new.X, trained.estimator)
    imitator = Imitator(old, new.X, new.rows, pairs, rows.code, seed)
    faults = FaultFinder(pairs, imitator, pair_targets(old, new) if has_labels else None).faults()
    doubtful = [fault for fault in faults if not fault.is_evident][: _MOST_FAULTS if has_labels else 0]
    faults = [fault for fault in faults if fault.is_evident or fault.is_outside or fault in doubtful]

    versions = [_altered(old, [fault]) for fault in faults]
    result = validate(resampling, model, headline, [*queries, *versions])
    validation = result.validation[0].take(np.searchsorted(result.validation[0].positions, old.rows))
    output = trained.score(new)
    scored = output if has_labels else None
    tests = []
    for fault, version in zip(faults, versions, strict=True):
        mended = with_mended(trained, new, fault.mend.columns) if has_labels else None
        tests.append(FaultTest(fault, validation, _answer(resampling, result, version, old), scored, mended))
    blamed = blame.blamed(tests, headline)
    beyond = blame.outside(tests, headline)
    outside = [test.fault.columns[0] for test in beyond if not _extrapolates(resampling, result, old, test)]
    if not pairs and (sizes := row_sizes(old.X, new.X)) and sizes.novelty.sum() >= NOVEL:
        outside = [sizes]

    def with_faults(some: Sequence[FaultTest]) -> Predictions:
        if len(some) < 2:
            return (some[0].broken if some else None) or validation
        return _answer(resampling, result, _altered(old, [test.fault for test in some]), old) or with_faults(some[:1])

    mends = {address: cells for test in blamed for address, cells in (test.fault.mend.columns or {}).items()}
    mended = with_mended(trained, new, mends or None)
    broken = with_faults(blamed)
    damaged = with_faults([test for test in blamed if not test.fault.mend.columns]) if mended else broken
    mended = mended or output

    # A broken column or a later date would tell every new row from every old one, and leave no row any weight.
    faulty = {pair for test in tests if test.fault.is_evident or test in blamed for pair in test.fault.columns}
    sound = [pair for pair in pairs if not pair.moves_on and pair not in faulty]
    known = _of_known_classes(new, resampling.data) if has_labels else np.arange(len(new))
    sound = sound if len(known) == len(new) else [pair.with_new_rows(known) for pair in sound]
    # The copies predict a little unlike the model, so its outputs tell rows apart only where no column can.
    by_outputs = not blamed and all(pair.kind == "text" for pair in pairs)
    # What lies outside may have been real, and then no class looks as it did. Labels show whether a mend was right.
    is_outside = any(not (has_labels and pair.address in mends) for pair in outside)
    shares, weights, relation, correction = _compare(
        damaged, mended.take(known), sound, seed, has_labels=has_labels, by_outputs=by_outputs, is_outside=is_outside
    )
    return Evidence(
        result=result,
        trained=trained,
        new=new,
        code=rows.code,
        pairs=pairs,
        blamed=blamed,
        outside=outside,
        validation=validation,
        broken=broken,
        damaged=damaged,
        scored=scored,
        mended=mended if has_labels else None,
        shares=shares,
        weights=weights,
        relation=relation,
        correction=correction,
    )


def _compare(
    old: Predictions,
    new: Predictions,
    pairs: Sequence[ColumnPair],
    seed: int,
    *,
    has_labels: bool,
    by_outputs: bool,
    is_outside: bool,
) -> tuple[ShareShift | None, Floats | None, Gain | None, Floats | None]:
    """Other class shares, or else weights for other rows; then, with labels, the change in the relation."""
    shares = None if is_outside else find_share_shift(old, new, pairs, has_labels=has_labels, seed=seed)
    leading = sorted((pair for pair in pairs if pair.features.size), key=lambda pair: -pair.distance)
    columns = [pair.features for pair in leading[:_MOST_COLUMNS]]
    said = np.vstack([np.column_stack([p.pred if p.score is None else p.score]) for p in (old, new)])
    if shares and not has_labels:
        return shares, None, None, None
    if shares:
        relation, correction = relation_change(np.hstack([said, *columns]), old, new, shares.ratios[old.truth], seed)
        # Another rule moves the shares too. Beside one, only the rows themselves can show that they are others.
        if not exceeds(relation, 0, SURE) or find_share_shift(old, new, pairs, has_labels=False, seed=seed):
            return shares, None, relation, correction
    telling = [said, *columns] if by_outputs else columns
    weights = importance_weights(np.hstack(telling), loss_for(old).influence(old), seed) if telling else None
    if not has_labels:
        return None, weights, None, None
    return None, weights, *relation_change(np.hstack([said, *columns]), old, new, weights, seed)


def with_mended(trained: Trained, new: Task, columns: Columns | None) -> Predictions | None:
    """The predictions for the new rows with these columns; None where there are none, or the model refuses them."""
    try:
        return None if columns is None else trained.score(new, with_columns(new.X, columns))
    except UserCodeError:
        return None


def _samples(resampling: Resampling, new: Task) -> tuple[Task, Task]:
    """Of the training rows that are validated on, and of the new rows."""
    rng = np.random.default_rng(resampling.run.seed)
    validated = np.sort(np.concatenate([fold.validation for fold in resampling.first_repeat]))
    old = resampling.data.take(np.sort(rng.permutation(validated)[:_MOST_ROWS]))
    vars(old)["kinds"] = resampling.data.kinds  # a sample could be read as other kinds than the whole
    return old, new.take(np.sort(rng.choice(len(new), min(len(new), _MOST_ROWS), replace=False)))


def _of_known_classes(new: Task, training: Task) -> np.ndarray:
    """All the rows, where none is of a class that the training rows have."""
    known = np.flatnonzero(training.class_counts[new.y]) if training.classes else ()
    return np.asarray(known) if len(known) else np.arange(len(new))


def _altered(old: Task, faults: Sequence[Fault]) -> Altered:
    columns = {address: cells for fault in faults for address, cells in fault.broken.items()}
    X = with_columns(old.X, columns)
    return Altered(digest(quick_hashes(X), list(columns), [fault.change for fault in faults]), X, old.rows)


def _answer(resampling: Resampling, result: ResampleResult, query: Altered, old: Task) -> Predictions | None:
    """The predictions for the altered validation rows; None where the model refuses them."""
    (asked,) = resampling.resample_all([Request(result.model, resampling.first_repeat, [query])])
    answers = asked.answers(query)
    if not all(answers):
        return None
    folds = [
        replace(fold, validation=fold.validation[np.isin(resampling.data.rows[fold.validation], old.rows)])
        for fold in asked.folds
    ]
    return replace(asked, folds=tuple(folds)).with_predictions(result.model, (one for (one,) in answers)).validation[0]


def _extrapolates(resampling: Resampling, result: ResampleResult, old: Task, test: FaultTest) -> bool:
    """Whether the new dates are near, and a copy that is fitted on the earlier training rows holds on the later."""
    pair = test.fault.columns[0]
    if not pair.moves_on or test.fault.is_evident:
        return False
    then, now = pair.values
    if np.nanmedian(now) - np.nanmax(then) > np.nanmax(then) - np.nanmin(then):
        return False
    middle = np.nanmedian(then)
    times = values_of(resampling.data.frame[pair.name], "date")  # type: ignore[index]
    later = np.flatnonzero(then > middle)
    if not len(later):
        return False
    fold = Fold(np.flatnonzero(times <= middle), np.searchsorted(resampling.data.rows, old.rows[later]))
    (ahead,) = resampling.resample([result.model], [fold], optional=True, stage="later dates")
    if ahead.failure:
        return False
    usual = test.validation.take(later)
    loss = loss_for(usual)
    rise, least = paired_gain(ahead.validation, [usual], loss, refitted=True), least_cost(usual, loss)
    # Half the rows give a rougher trend, so a little more is allowed where that is a small part of what is at stake.
    return not exceeds(rise, float(np.clip(test.damage(loss).value / 10, least, 3 * least)), CLEAR)
