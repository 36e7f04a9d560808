"""Reading a clean CSV file beside `pandas.read_csv`, and how the cost grows. Each read has a process of its own."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

NUMERIC = ["round(random() * 1000, 4)"] * 4 + ["(random() * 1000)::INT"]
MIXED = [*NUMERIC[2:], "'kind_' || (random() * 20)::INT", "DATE '2020-01-01' + (random() * 900)::INT"]
READERS = {
    "pandas": "from pandas import read_csv as read",
    "baho": "from baho.data.reading import read_table\nread = lambda path: read_table(path).frame",
}
MEASURE = """
import resource, sys, time
cpu, wall = time.process_time(), time.perf_counter()
read(sys.argv[1])
cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
print(cpu, wall, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def measure(kinds, rows, columns, readers):
    """CPU seconds, seconds and gigabytes for each reader: the medians of three turns."""
    with TemporaryDirectory() as folder:
        table = str(Path(folder) / "table.csv")
        cells = ", ".join(f"{kinds[n % len(kinds)]} AS x{n}" for n in range(columns))
        duckdb.sql(f"SELECT {cells} FROM range({rows})").write_csv(table)
        turns = [
            [
                subprocess.check_output([sys.executable, "-c", READERS[name] + MEASURE, table]).split()
                for name in readers
            ]
            for _ in range(3)
        ]
    return np.median(np.array(turns, dtype=float), axis=0)


if __name__ == "__main__":
    for name, kinds in {"numeric": NUMERIC, "mixed": MIXED}.items():
        ours, theirs = measure(kinds, 1_000_000, 20, ["baho", "pandas"])
        print(f"{name}: {ours[0]:.1f} s of CPU, {ours[0] / theirs[0]:.2f}× pandas; wall {ours[1] / theirs[1]:.2f}×")
    (small,) = measure(MIXED, 100_000, 20, ["baho"])
    for what, (large,) in {"rows": [ours], "columns": measure(MIXED, 100_000, 200, ["baho"])}.items():
        print(f"ten times the {what}: {large[0] / small[0]:.1f}× the time, {large[2] / small[2]:.1f}× the memory")
