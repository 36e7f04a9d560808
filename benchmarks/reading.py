"""Reading a clean CSV file beside `pandas.read_csv`, and how the cost grows.

Each read has a process of its own and one thread, and is timed in CPU seconds. Arrow's reader, which checks no cell,
shows the least that a reader built on it can cost. Holding pandas to one thread needs pandas 3.1.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

NUMERIC = ["round(random() * 1000, 4)"] * 4 + ["(random() * 1000)::INT"]
MIXED = [*NUMERIC[2:], "'kind_' || (random() * 20)::INT", "DATE '2020-01-01' + (random() * 900)::INT"]
READERS = {
    "pandas": "pandas.read_csv(path)",
    "Arrow": "pyarrow.csv.read_csv(path).to_pandas(date_as_object=False)",
    "baho": "read_table(path).frame",
}
MEASURE = """
import resource, sys, time
import pandas, pyarrow.csv
from baho.data.reading import read_table
pandas.set_option("mode.max_threads", 1)
pyarrow.set_cpu_count(1)
path, start = sys.argv[1], time.process_time()
{}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def measure(kinds, rows, columns, readers):
    """CPU seconds and gigabytes for each reader: the medians of five turns."""
    with TemporaryDirectory() as folder:
        table = str(Path(folder) / "table.csv")
        cells = ", ".join(f"{kinds[n % len(kinds)]} AS x{n}" for n in range(columns))
        duckdb.sql(f"SELECT {cells} FROM range({rows})").write_csv(table)
        turns = [
            [
                subprocess.check_output([sys.executable, "-c", MEASURE.format(READERS[name]), table]).split()
                for name in readers
            ]
            for _ in range(5)
        ]
    return np.median(np.array(turns, dtype=float), axis=0)


if __name__ == "__main__":
    for name, kinds in {"numeric": NUMERIC, "mixed": MIXED}.items():
        ours, arrow, theirs = measure(kinds, 1_000_000, 20, ["baho", "Arrow", "pandas"])
        print(
            f"{name}: baho {ours[0]:.2f} s, pandas {theirs[0]:.2f} s: {ours[0] / theirs[0]:.2f}× (target 1.5×); "
            f"Arrow alone {arrow[0] / theirs[0]:.2f}×"
        )
    (small,) = measure(MIXED, 100_000, 20, ["baho"])
    for what, (large,) in {"rows": [ours], "columns": measure(MIXED, 100_000, 200, ["baho"])}.items():
        print(f"ten times the {what}: {large[0] / small[0]:.1f}× the time, {large[1] / small[1]:.1f}× the memory")
