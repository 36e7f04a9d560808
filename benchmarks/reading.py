"""Time and peak memory of reading a CSV of 2M rows and 20 columns, against pandas' unchecked read_csv."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

COLUMNS = [
    *(f"round(random() * 1000, 4) AS x{n}" for n in range(12)),
    *(f"(random() * 1000)::INT AS n{n}" for n in range(4)),
    *(f"'kind_' || (random() * 20)::INT AS k{n}" for n in range(3)),
    "DATE '2020-01-01' + (random() * 900)::INT AS day",
]
READERS = {"pandas": "from pandas import read_csv as read", "baho": "from baho.data.reading import read_table as read"}
MEASURE = """
import resource, sys, time
start = time.perf_counter()
read(sys.argv[1])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        table = str(Path(folder) / "table.csv")
        duckdb.sql(f"SELECT {', '.join(COLUMNS)} FROM range(2000000)").write_csv(table)
        times = {}
        for name, reader in READERS.items():
            output = subprocess.check_output([sys.executable, "-c", reader + MEASURE, table])
            times[name], gigabytes = map(float, output.split())
            print(f"{name:8}{times[name]:6.1f} s  {times[name] / times['pandas']:4.1f}× pandas  {gigabytes:.2f} GB")
