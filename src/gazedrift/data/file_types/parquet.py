"""Apache Parquet."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from gazedrift.data import limits
from gazedrift.data.file_types import Found, Recognised

KIND = "a Parquet file"


def tables(raw: bytes, path: Path, recognised: Recognised) -> list[Found]:
    about = pyarrow.parquet.read_metadata(pa.BufferReader(raw))
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    limits.require_shape(path, sum(group.num_rows for group in groups), about.num_columns)
    count = sum(g.column(i).num_values for g in groups for i in range(about.num_columns))
    limits.require_count(path, count, limits.MAX_CELLS, "cells, with those in lists")
    size = sum(group.total_byte_size for group in groups)
    limits.require_size(path, size)

    # Read as categories, a long text that repeats takes no room until its size is known.
    schema = about.schema.to_arrow_schema()
    texts = [each.name for each in schema if each.type in (pa.string(), pa.large_string())]
    file = pyarrow.parquet.ParquetFile(
        pa.BufferReader(raw), read_dictionary=texts, page_checksum_verification=True
    )
    table = file.read(use_threads=False)
    table.validate(full=True)
    for chunk in (chunk for name in texts for chunk in table[name].chunks):
        size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    limits.require_size(path, size)

    cells = table.to_pandas(use_threads=False)
    cells = cells.reset_index([name for name in cells.index.names if name not in (None, *cells)])
    return [Found(cells)]
