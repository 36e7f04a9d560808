"""Peak memory and time of `baho score` on Parquet files of 10 and 100 million predictions, every score distinct."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import baho

MILLION = 1_000_000


def write(path, millions):
    random = np.random.default_rng(0)
    schema = pa.schema({"truth": pa.int8(), "proba": pa.float64()})
    with pq.ParquetWriter(path, schema, use_dictionary=["truth"]) as file:
        for _ in range(millions):
            proba = random.random(MILLION) ** 4
            file.write_table(pa.table([(random.random(MILLION) < proba).view(np.int8), proba], schema=schema))


def measure(millions, folder):
    table, report = folder / "predictions.parquet", folder / f"{millions}.json"
    write(table, millions)
    command = [Path(sys.executable).with_name("baho"), "score", table, "--truth", "truth", "--proba", "proba"]
    start = time.perf_counter()
    process = subprocess.Popen([*command, "--json", report], stdout=subprocess.DEVNULL)
    _, _, usage = os.wait4(process.pid, 0)
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    auc = baho.load(report).metrics["roc_auc"].value
    print(f"{millions}M rows: {seconds:.1f} s ({cpu:.1f} s of CPU), peak {gigabytes:.2f} GB, AUC {auc:.5f}", flush=True)
    return np.array([seconds, cpu])


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        small, large = (measure(millions, Path(folder)) for millions in (10, 100))
    print("Ten times the rows: {:.1f}× the time, {:.1f}× the CPU".format(*large / small))
