"""What a reader needs to repeat a run."""

import platform
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version

from baho.report.source import Run, Timing

_LIBRARIES = ("baho", "numpy", "scipy", "pandas", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def describe_run(seed: int, timings: Sequence[Timing] = (), settings: Mapping[str, str] | None = None) -> Run:
    return Run(seed=int(seed), versions=dict(versions()), settings=dict(settings or {}), timings=tuple(timings))
