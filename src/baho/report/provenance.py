"""What a reader needs to repeat a run."""

import platform
from functools import cache
from importlib.metadata import version

from baho.report.source import Run

_LIBRARIES = ("baho", "numpy", "scipy", "pandas", "scikit-learn")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def describe_run(seed: int) -> Run:
    return Run(seed=int(seed), versions=dict(versions()))
