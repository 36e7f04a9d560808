"""From gains to outcomes, with a correction for the number of tests."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from baho.metrics.gains import Gain
from baho.report.estimates import Outcome

TOO_SMALL = "too small to matter"
_LEVEL = 0.05
# A gain from a remedy that no fault calls for is far more often the luck of a few fits, which rows do not show.
_UNFORESEEN_LEVEL = 0.01


@dataclass(frozen=True)
class Grade:
    outcome: Outcome
    reason: str | None = None


def grade(
    gains: Sequence[Gain], min_gain: float, *, two_sided: bool = False, foreseen: Collection[int] = ()
) -> list[Grade]:
    """Outcomes that allow for the number of gains (Holm). A difference under `min_gain` is too small to matter.

    The gains at the places in `foreseen` test a fault that has been found already. They are asked only whether they
    are above zero, with no allowance. A comparison is `two_sided`, as are the intervals that it shows.
    """
    level, together = (_LEVEL / 2, _LEVEL) if two_sided else (_LEVEL, _UNFORESEEN_LEVEL)
    sure = {place for place in foreseen if gains[place].value > 0}
    others = sorted(set(range(len(gains))) - sure, key=lambda place: gains[place].p_value)
    for rank, place in enumerate(others):
        if 2 * gains[place].p_value > together / (len(others) - rank):
            break
        sure.add(place)
    return [_grade(gain, level, min_gain, place in sure, len(gains)) for place, gain in enumerate(gains)]


def _grade(gain: Gain, level: float, min_gain: float, sure: bool, tried: int) -> Grade:
    if gain.p_value >= level:
        return Grade("unclear")
    if abs(gain.value) < min_gain:
        return Grade("unclear", TOO_SMALL)
    if not sure:
        return Grade("unclear", f"may be luck, with {tried} tried")
    return Grade("helps" if gain.value > 0 else "hurts")
