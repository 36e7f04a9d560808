import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The path of a public table that is kept outside the project. The test skips where it is absent."""

    def path(name):
        if not (SHARED_DATA / name).exists():
            pytest.skip(f"{name} is not beside the project")
        return SHARED_DATA / name

    return path
