"""Parquet files, whose columns keep their types."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from baho.errors import InputError
from baho.reading.cells import Batch, Cells
from baho.reading.options import check_width

_TYPED_BATCH_CELLS = 4_000_000  # 32 MB of floats


def parquet_cells(file: Path) -> Cells:
    with pq.ParquetFile(file) as stored:
        # pandas stores a frame's row labels as a column; they are no data.
        header = [name for name in stored.schema_arrow.names if not name.startswith("__index_level_")]
        rows = stored.metadata.num_rows
    check_width(header)
    if len(set(header)) < len(header):
        raise InputError("Two of its columns have one name. Rename one, and save it again.")

    def batches(places: Collection[int]) -> Iterator[Batch]:
        start, size = 1, min(_TYPED_BATCH_CELLS // (len(places) + 1), 2**18)
        # In nanoseconds, which are the default for INT96, the year 9999 would overflow.
        with pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us") as stored:
            for batch in stored.iter_batches(size, columns=[header[place] for place in places]):
                lines = np.arange(start, start := start + len(batch))
                yield pa.table({"line": lines} | {f"c{place}": batch[header[place]] for place in places})

    return Cells(header, batches, rows, "row", is_typed=True, is_laid_out=False)
