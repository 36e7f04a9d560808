"""The state of a run. In order: did it diverge, did it learn at all, has it turned, and is it still gaining?"""

from functools import cached_property

import numpy as np

from baho.advice.training.projection import FEWEST_POINTS, GainProjection, project
from baho.data.logs.pairing import LogColumn
from baho.data.vectors import Floats
from baho.report.numbers import alike, number, percent
from baho.report.numbers import step as step_text
from baho.report.training_run import TrainingState

WORTH_IT = 0.025  # of the fall so far: halfway between a gain that anyone would want and none
_BLOCKS = 20  # whose medians stand for the curve: enough to place a turn, and few enough to calm the noise
_CLEAR = 3.0  # standard errors. Two would be too few, since the best of the blocks is picked
_LEAST_LEARNED = 0.01  # of the first loss
_FEWEST_FOR_NOISE = 8  # points, to tell noise from a curve that bends
_RUNAWAY = 100  # times the first loss, below zero: no likelihood gets so far, but wrong labels do
_MAD_OF_BENDS = 1.652  # the median size of the second differences of noise whose standard deviation is 1


class Course:
    """A column's finite figures as losses: lower is better, and a score is its distance from the perfect one."""

    def __init__(self, column: LogColumn) -> None:
        self.name, self.last_step = column.name, float(column.series.steps[-1])
        self.steps, self.scores = column.series.finite()
        self.sign = -1 if column.higher_is_better else 1
        top = self.scores.max(initial=0)
        self._perfect = next((end for end in (1, 100) if top <= end), 2 * top) if column.higher_is_better else 0
        self.losses = self._perfect + self.sign * self.scores
        # A count from 0 in ones is of epochs that were finished, so that step 9 is the tenth.
        self.offset = int(column.series.steps[0] == 0 and 1 in column.series.steps[:2])
        self._per_block = -(-len(self.losses) // _BLOCKS)

    def __len__(self) -> int:
        return len(self.losses)

    def score(self, loss: float) -> float:
        return float(self.sign * (loss - self._perfect))

    @cached_property
    def best(self) -> int:
        return int(self.losses.argmin())

    @cached_property
    def projection(self) -> GainProjection:
        elapsed = self.steps + self.offset
        return project(np.maximum(elapsed, elapsed[1] / 2), self.losses)

    @cached_property
    def noise(self) -> float:
        """The standard deviation of one loss about the curve, in the later half of a run that is long enough."""
        if len(self) > _BLOCKS:
            return float(np.median(np.abs(np.diff(self.losses[-max(len(self) // 2, _BLOCKS) :], 2))) / _MAD_OF_BENDS)
        # In a short run the curve's own bend would pass for noise, so a quick fall and a slow drift are taken out.
        counts = np.arange(1.0, len(self) + 1)
        powers = (0, 1, -1) if len(self) < _FEWEST_FOR_NOISE else (0, 1, -1, -2)
        shapes = counts[:, None] ** powers
        errors = self.losses - shapes @ np.linalg.lstsq(shapes, self.losses)[0]
        freedom = len(self) - shapes.shape[1]
        return float(np.sqrt(errors @ errors / freedom) * (1 + 1 / freedom))  # few errors are often small by luck

    @cached_property
    def levels(self) -> Floats:
        """The median of each block. The blocks are counted back from the last loss."""
        whole = self.losses[len(self) % self._per_block :]
        return np.asarray(np.median(whole.reshape(-1, self._per_block), axis=1))

    @property
    def margin(self) -> float:
        """The least difference between two levels that is not noise.

        A median varies 1.25 times as much as a mean. Neighbours stray together, so no number of them removes all noise.
        """
        error = self.noise * np.sqrt(2) * min(1, 1.25 / np.sqrt(self._per_block))
        return float(max(_CLEAR * error, self.noise))

    @property
    def fall(self) -> float:
        return float(self.losses[0] - self.levels.min())

    @property
    def rise(self) -> float:
        """From the best level to the last."""
        return float(self.levels[-1] - self.levels.min())

    @property
    def has_turned(self) -> bool:
        return self.rise > max(self.margin, WORTH_IT * min(self.fall, abs(self.levels.min())), _tiny(self.levels[-1]))

    @property
    def has_learned(self) -> bool:
        """Whether it fell clearly from its first loss, or from its first third to its last."""
        third = max(len(self) // 3, 1)
        drift = np.median(self.losses[:third]) - np.median(self.losses[-third:])
        least = _LEAST_LEARNED * abs(self.losses[0])
        is_steady = drift > max(_CLEAR * self.noise * np.sqrt(np.pi / third), least)
        return bool(is_steady or self.fall > max(_CLEAR * self.noise * np.sqrt(2), least))

    @property
    def has_run_away(self) -> bool:
        return bool(self.losses[-1] < -_RUNAWAY * max(abs(self.losses[0]), 1))

    @property
    def overdue(self) -> float:
        """The steps since the last finite figure, as a multiple of the longest wait for one before."""
        if not len(self):
            return np.inf
        waits = np.diff(self.steps) if len(self) > 1 else self.steps + 1
        return float((self.last_step - self.steps[-1]) / waits.max())

    def falls_after(self, step: float) -> bool:
        """Whether the losses from that step on end lower than they begin."""
        later = self.losses[min(int(np.searchsorted(self.steps, step)), len(self) - 2) :]
        return bool(np.median(later[len(later) // 2 :]) < np.median(later[: max(len(later) // 2, 1)]))

    def moved(self, start: float, end: float) -> str:
        return "from {} to {}".format(*alike(self.score(start), self.score(end)))


def _tiny(loss: float) -> float:
    """A change that nobody would act on, however smooth the curve."""
    return 0.1 * _LEAST_LEARNED * abs(loss)


def has_stopped(courses: list[Course]) -> bool:
    """Whether the figures turned NaN. One that is only just due may be about to be written."""
    return all(course.overdue >= 1 for course in courses) or any(1 < course.overdue < np.inf for course in courses)


def judge(validation: Course | None, train: Course | None, unit: str) -> tuple[TrainingState, str]:
    """The state, and the evidence for it in a sentence. One of the two courses is given."""
    courses = [course for course in (validation, train) if course is not None]
    if has_stopped(courses):
        lost = max(courses, key=lambda course: course.overdue)
        since = f"after {unit} {step_text(lost.steps[-1])}" if len(lost) else "from the start"
        return "diverged", f'"{lost.name}" is NaN, infinite or missing {since}.'
    lead = courses[0]
    if len(lead) < FEWEST_POINTS:
        return "inconclusive", f'A trend needs {FEWEST_POINTS} figures, and "{lead.name}" has {len(lead)}.'
    train = train if train is not None and len(train) >= FEWEST_POINTS else None
    if cause := _divergence(lead, train):
        return "diverged", cause
    whole_way = lead.moved(lead.losses[0], lead.levels[-1])
    is_from_start = lead.steps[0] <= 2 * np.diff(lead.steps).max()
    has_train_learned = train is not None and train.has_learned
    if is_from_start and not lead.has_learned and not has_train_learned and not (lead.has_turned and validation):
        if len(lead) < _FEWEST_FOR_NOISE and np.ptp(lead.losses) > _LEAST_LEARNED * abs(lead.losses[0]):
            return (
                "inconclusive",
                f'"{lead.name}" went {whole_way}, and {len(lead)} figures cannot tell that from noise.',
            )
        return "not_learning", f'"{lead.name}" went {whole_way}, which is within its noise or under 1%.'
    if validation is None:
        return "inconclusive", f'"{lead.name}" went {whole_way}, but the log has no validation figures to judge by.'
    return _direction(validation, train)


def _divergence(lead: Course, train: Course | None) -> str:
    """The evidence that the run blew up, if it did."""
    if lead.has_run_away:
        return f'"{lead.name}" falls without bound, {lead.moved(lead.losses[0], lead.losses[-1])}.'
    # Overfitting never undoes the training loss. Without that, only a validation loss that has tripled is sure.
    course, least = (lead, 2 * abs(lead.losses[0])) if train is None else (train, train.fall / 2)
    if lead.has_turned and course.has_turned and course.rise > max(least, _LEAST_LEARNED * abs(course.losses[0])):
        return f'"{course.name}" went back {course.moved(course.levels.min(), course.levels[-1])}.'
    return ""


def _direction(validation: Course, train: Course | None) -> tuple[TrainingState, str]:
    """The state of a run that has learned something."""
    name, best = f'"{validation.name}"', validation.losses[validation.best]
    if validation.noise > max(validation.losses[0] - best, abs(best)):
        return "inconclusive", f"{name} swings by about {number(validation.noise)}, which hides any trend."
    if validation.has_turned:
        worse = f"{name} has worsened {validation.moved(validation.levels.min(), validation.levels[-1])}"
        if train is None:
            return "overfitting", f"{worse}. Training figures would confirm the cause."
        if train.falls_after(validation.steps[validation.best]):
            return "overfitting", f'{worse}, while "{train.name}" went on improving.'
        return "inconclusive", f'{worse}, and "{train.name}" has not improved either, so training may be unstable.'
    if validation.projection.gains(2)[1] > WORTH_IT * validation.projection.scale:
        return "improving", f"{name} is still gaining."
    if len(validation) < _FEWEST_FOR_NOISE and validation.rise > WORTH_IT * abs(best):
        return "inconclusive", f"{name} has worsened, but {len(validation)} figures cannot tell that from noise."
    return "plateau", f"Twice the training should add under {percent(WORTH_IT)} to what {name} has gained."
