"""Peak memory and CPU time of `baho score` on Parquet files of 10 and 100 million predictions, every score distinct."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from processes import cost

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
    command = ["-m", "baho", "score", table, "--truth", "truth", "--proba", "proba", "--json", report]
    seconds, megabytes = cost(command, folder)
    auc = baho.load(report).metrics["roc_auc"].value
    print(f"{millions}M rows: {seconds:.1f} s of CPU, peak {megabytes / 1000:.2f} GB, AUC {auc:.5f}", flush=True)
    return seconds


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        _, small, large = (measure(millions, Path(folder)) for millions in (1, 10, 100))  # the first writes bytecode
    print(f"Ten times the rows: {large / small:.1f}× the CPU time")
