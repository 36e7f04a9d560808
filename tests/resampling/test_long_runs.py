"""The same report from any number of workers, and after anything that may befall a run."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import baho
from baho.learners.estimators import steps

pytestmark = pytest.mark.skipif(os.name != "posix", reason="they send POSIX signals")

# The first worker to fit it while the file that FUSE names exists is killed.
MODEL = """
import os, signal
from sklearn.linear_model import Ridge

class Fragile(Ridge):
    def fit(self, X, y):
        try:
            os.remove(os.environ.get("FUSE", ""))
        except OSError:
            return super().fit(X, y)
        os.kill(os.getpid(), signal.SIGKILL)

model = Fragile()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("runs"), np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    parts = np.resize(["train", "validation", "train", "test"], 400)
    table.assign(y=table.a**2 + table.b + rng.normal(size=400), part=parts).to_csv(folder / "table.csv", index=False)
    (folder / "mine.py").write_text(MODEL)
    return folder


def start(folder, *flags):
    command = ["diagnose", "table.csv", "--target", "y", "--split-column", "part", "--model", "mine.py:model"]
    return subprocess.Popen(
        [sys.executable, "-m", "baho", *command, "--json", "-", *flags],
        cwd=folder,
        env=os.environ | {"FUSE": str(folder / "fuse")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, code=0):
    out, err = process.communicate(timeout=240)
    assert process.returncode == code, err
    assert "Traceback" not in err
    report = json.loads(out)
    del report["run"]["timings"]
    return report


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def entries(cache):
    return list(Path(cache).glob("*/*.npz"))


@pytest.fixture(scope="module")
def alone(folder):
    return finish(start(folder, "--jobs", "1"))


def test_two_jobs_give_the_same_report_though_a_worker_is_killed(folder, alone):
    (folder / "fuse").touch()
    assert finish(start(folder, "--jobs", "2")) == alone
    assert not (folder / "fuse").exists()


def test_a_killed_run_resumes_and_damaged_entries_are_fitted_again(folder, alone, tmp_path):
    killed = start(folder, "--jobs", "1", "--cache", str(tmp_path))
    wait_for(lambda: len(entries(tmp_path)) >= 4)
    killed.kill()
    killed.communicate()
    cut, flipped, *sound = entries(tmp_path)
    cut.write_bytes(cut.read_bytes()[:100])
    flipped.write_bytes(flipped.read_bytes()[:900] + b"\xff" * 8 + flipped.read_bytes()[908:])
    written = [path.stat().st_mtime_ns for path in sound]
    assert finish(start(folder, "--jobs", "1", "--cache", str(tmp_path))) == alone
    assert any(path.stat().st_mtime_ns == then for path, then in zip(sound, written, strict=True))


def test_ctrl_c_ends_the_workers_and_gives_a_partial_report(folder, alone, tmp_path):
    run = start(folder, "--jobs", "2", "--cache", str(tmp_path))
    wait_for(lambda: len(entries(tmp_path)) >= 7)  # past the first round: the model and its learning curve
    os.killpg(run.pid, signal.SIGINT)
    report = finish(run, code=130)  # a worker that lived on would hold the pipes open
    assert report["partial"]
    assert report["scores"] == alone["scores"]


@contextmanager
def cluster(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", *local, "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port), *local, "--dashboard-address", "127.0.0.1:0"], worker, worker]
    options = {"env": os.environ | {"FUSE": str(folder / "fuse")}, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen([sys.executable, "-m", "dask", *command], **options) for command in commands]
    try:
        with pytest.importorskip("distributed").Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield address
    finally:
        for process in processes:
            with suppress(OSError):
                process.kill()
            process.wait()


def test_dask_gives_the_same_report_though_a_worker_is_killed(folder, alone):
    with cluster(folder) as address:
        (folder / "fuse").touch()
        assert finish(start(folder, "--scheduler", address)) == alone
    assert not (folder / "fuse").exists()


def test_an_active_joblib_backend_is_respected(folder):
    class Counting(joblib.parallel.ThreadingBackend):
        calls = 0

        def submit(self, *arguments, **keywords):
            Counting.calls += 1
            return super().submit(*arguments, **keywords)

    table = pd.read_csv(folder / "table.csv")
    with joblib.parallel_config(backend=Counting(), n_jobs=2):
        threaded = baho.compare({"a": Ridge(), "b": "tree"}, table, "y", drop=["part"])
    assert Counting.calls
    assert threaded == baho.compare({"a": Ridge(), "b": "tree"}, table, "y", drop=["part"], n_jobs=1)


def test_a_second_run_refits_only_what_changed(folder, tmp_path, monkeypatch):
    table, fitted, fit = pd.read_csv(folder / "table.csv"), [], steps.fit_model
    monkeypatch.setattr(
        steps, "fit_model", lambda model, *rest: fitted.append(type(model).__name__) or fit(model, *rest)
    )

    def refits(models, table):
        fitted.clear()
        baho.compare(models, table, "y", split="part", n_jobs=1, cache=tmp_path)
        return sorted(fitted)

    assert len(refits({"a": "knn", "b": "tree"}, table)) == 2
    assert refits({"a": "knn", "b": "constant"}, table) == ["DummyRegressor"]
    assert len(refits({"a": "knn", "b": "tree"}, table.assign(c=table.c + 1))) == 2


def test_an_edited_estimator_is_not_answered_from_the_cache(folder, tmp_path):
    def score(shift):
        source = tmp_path / f"edit{shift}" / "mine.py"
        source.parent.mkdir()
        source.write_text(f"class Mine(Ridge):\n    def predict(self, X): return super().predict(X) + {shift}")
        defined = {"Ridge": Ridge, "__name__": "mine"}
        exec(compile(source.read_text(), source, "exec"), defined)
        models = {"mine": defined["Mine"](), "constant": "constant"}
        table = pd.read_csv(folder / "table.csv")
        return baho.compare(models, table, "y", split="part", n_jobs=1, cache=tmp_path).scores.validation.value

    assert score(100) > score(0) + 90
