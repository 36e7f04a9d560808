"""The ROC curve in counts: rows in falling order of score, reduced to one step for each distinct score."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from baho.data.vectors import Floats, Vector

BLOCK = 1 << 15  # rows handled at once: their temporaries stay in the processor's cache
Sorted = tuple[Floats, Vector, Floats | None]  # scores, whether each row is positive, weights

_EXACT_ROWS = 4096  # up to here, an outline would be no shorter than the curve
# Shares of a class at which an outline keeps a step: even, and closer at the ends, where rare classes are decided.
_ENDS = np.geomspace(1e-7, 0.05, 256)
_LEVELS = np.unique(np.concatenate([_ENDS, np.linspace(0, 1, 1025)[1:], 1 - _ENDS])) * (1 - 1e-12)


@dataclass(frozen=True)
class Steps:
    """The weight of the positives (`tp`) and the negatives (`fp`) whose score is at least `score`.

    The first entry is where the steps start from: an infinite score and no weight, or the end of the block before.
    """

    score: Floats
    tp: Floats
    fp: Floats

    def take(self, index: Vector | slice) -> "Steps":
        return Steps(self.score[index], self.tp[index], self.fp[index])


@dataclass(frozen=True)
class Ranking:
    roc_auc: float
    average_precision: float
    outline: Steps  # every step of a short ranking; a few thousand of a long one


def sort_rows(score: Floats, positive: Vector, weights: Floats | None) -> Sorted:
    if weights is None and score.min() >= 0:
        # Such floats sort as their bits do, and the sign's bit makes room for the label. That saves an argsort.
        keys = score.view(np.uint64) << np.uint64(1)
        keys |= positive
        keys.sort()
        labels = keys.astype(np.uint8) & 1
        keys >>= np.uint64(1)
        return keys.view(np.float64)[::-1], labels[::-1], None
    order = np.argsort(score)[::-1]
    return score[order], positive[order], None if weights is None else weights[order]


def to_steps(blocks: Iterable[Sorted], start: tuple[float, ...] = (np.inf, 0.0, 0.0)) -> Iterator[Steps]:
    """Blocks of steps from blocks of sorted rows. A run of equal scores may span blocks."""
    last = start  # it is held back until the next score shows that its run has ended
    for score, positive, weights in blocks:
        table = np.empty((3, len(score) + 2))
        table[:, 0], table[:, 1], table[0, 2:] = start, last, score
        if weights is None:
            hits = np.cumsum(positive, dtype=np.int32)
            np.add(hits, last[1], out=table[1, 2:])
            np.add(np.arange(1, len(score) + 1, dtype=np.int32) - hits, last[2], out=table[2, 2:])
        else:
            table[1, 2:], table[2, 2:] = weights * positive, weights * (positive == 0)
            np.cumsum(table[1:, 1:], axis=1, out=table[1:, 1:])
        last = tuple(table[:, -1])
        ends = table[0, :-1] != table[0, 1:]
        table = table[:, :-1] if ends.all() else table[:, :-1].compress(ends, axis=1)
        start = tuple(table[:, -1])
        if table.shape[1] > 1:
            yield Steps(*table)
    yield Steps(*np.array([start, last]).T)


def between(blocks: Iterable[Sorted], below: float, down_to: float) -> Iterator[Sorted]:
    """The rows whose score is under `below`, and at least `down_to`."""
    for score, positive, weights in blocks:
        if score[0] < down_to:
            return
        if score[-1] < below:
            part = slice(np.count_nonzero(score >= below), np.count_nonzero(score >= down_to))
            if part.start < part.stop:
                yield score[part], positive[part], None if weights is None else weights[part]


def join(blocks: Iterable[Steps]) -> Steps:
    """The blocks as one. Each but the first repeats the last step of the one before."""
    parts = [block.take(slice(min(place, 1), None)) for place, block in enumerate(blocks)]
    return Steps(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("score", "tp", "fp")))


def summarise(blocks: Iterable[Steps], positives: float, negatives: float, rows: int) -> Ranking:
    """Both areas from every step, in one pass, and an outline that is small enough to keep."""
    area = precision = 0.0
    kept = []
    for block in blocks:
        tp, fp = block.tp, block.fp
        gained = tp[1:] - tp[:-1]
        area += float(gained @ fp[1:] + gained @ fp[:-1])
        precision += float(gained @ (tp[1:] / (tp[1:] + fp[1:])))
        kept.append(block if rows <= _EXACT_ROWS else _outline(block, positives, negatives))
    if kept[-1].score[-1] != block.score[-1]:  # the last rows may weigh too little to reach a level
        kept.append(block.take(slice(-2, None)))
    outline = join(kept)
    positives, negatives = outline.tp[-1], outline.fp[-1]
    return Ranking(
        roc_auc=float(np.clip(1 - area / (2 * positives * negatives), 0, 1)) if positives and negatives else np.nan,
        average_precision=float(min(precision / positives, 1)) if positives else np.nan,
        outline=outline,
    )


def _outline(block: Steps, positives: float, negatives: float) -> Steps:
    """The steps at which either class reaches a level. Which they are does not depend on where blocks end."""
    reached = [np.zeros(1, dtype=np.intp)]
    for sums, total in ((block.tp, positives), (block.fp, negatives)):
        levels = _LEVELS * total
        first, stop = levels.searchsorted([sums[0], sums[-1]], side="right")
        reached.append(sums.searchsorted(levels[first:stop]))
    return block.take(np.unique(np.concatenate(reached)))


def thinned(steps: Steps, most: int = 200) -> Steps:
    """Steps evenly spaced along the ROC and precision-recall curves."""
    if len(steps.score) <= most:
        return steps
    precision = steps.tp[1:] / (steps.tp[1:] + steps.fp[1:])
    moves = np.abs(np.diff(precision, prepend=precision[0])) / 4
    for sums in (steps.tp, steps.fp):
        moves += np.diff(sums) / (sums[-1] or 1)
    way = np.cumsum(moves)
    reached = way.searchsorted(np.linspace(0, way[-1], most - 2) * (1 - 1e-9)) + 1
    return steps.take(np.unique([0, *reached, len(way)]))


def auc_gradient(steps: Steps, value: float) -> tuple[Floats, Floats]:
    """How the AUC changes with the weight of a positive, and of a negative, at each step."""
    positives, negatives = steps.tp[-1], steps.fp[-1]
    beaten = 1 - (steps.fp[1:] + steps.fp[:-1]) / (2 * negatives)
    beaten_by = (steps.tp[1:] + steps.tp[:-1]) / (2 * positives)
    return (beaten - value) / positives, (beaten_by - value) / negatives


def precision_gradient(steps: Steps, value: float) -> tuple[Floats, Floats]:
    """The same for average precision. A row counts in the precision of every positive at or below it."""
    tp, fp = steps.tp[1:], steps.fp[1:]
    share = np.diff(steps.tp) / (tp + fp) ** 2
    raised, lowered = (np.cumsum((share * sums)[::-1])[::-1] for sums in (fp, tp))
    return (tp / (tp + fp) - value + raised) / steps.tp[-1], -lowered / steps.tp[-1]
