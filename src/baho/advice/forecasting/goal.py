"""The answer to "how many rows do I need?", in words."""

from baho.report.conclusions import ForecastPoint
from baho.report.numbers import point

GOAL_GROWTH = 1000  # a goal that needs more than this many times the rows is out of reach


def describe_goal(
    score: float, needed: tuple[int | None, int | None, int | None], met: bool, farthest: ForecastPoint
) -> str:
    """`needed` holds the fewest, the likely and the most rows; `farthest` is the last size that was tried."""
    fewest, rows, most = needed
    goal = f"{score:,.10g}"
    if met:
        caveat = "" if most == farthest.rows // GOAL_GROWTH else " The margin is within the curve's uncertainty."
        return f"The curve already reaches {goal}, from {rows:,} training rows on.{caveat}"
    if fewest is None:
        return (
            f"This model will not reach {goal} by more rows alone: even at {_about(farthest.rows)} rows the "
            "forecast's whole interval falls short. Change the model or its features."
        )
    if rows is None:
        return (
            f"This model is unlikely to reach {goal} by more rows alone: the forecast levels off near "
            f"{point(farthest.score)}. At best it would take {_about(fewest)} training rows."
        )
    others = f"between {_about(fewest)} and {_about(most)}" if most else f"at best {_about(fewest)}, and perhaps never"
    return f"Reaching {goal} should take about {_about(rows)} training rows ({others})."


def _about(rows: int) -> str:
    return f"{round(rows, 2 - len(str(rows))):,}"
