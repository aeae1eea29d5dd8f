"""Parquet files, a few pages at a time, however large their row groups are.

Arrow's thread pools are left alone: each thread would reserve address space and read ahead.
"""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .formats import reading
from .part import Part, Take, extend
from .schemas import BATCH_BYTES, SPARK_SCHEMA, declared, no_rows, rows_per_batch

_READ_BUFFER = 1 << 16  # for each column
_SAMPLE_ROWS = 8
_ROW_GROUP_BYTES = 2 * BATCH_BYTES
_CODECS = {"UNCOMPRESSED": "none", "ZSTD": "zstd", "GZIP": "gzip", "BROTLI": "brotli"}


class ParquetPart(Part):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._unit = "ns"
        with reading(path), self._open() as file:
            self._schema, self._count = file.schema_arrow, int(file.metadata.num_rows)
            self.has_int96 = any(column.physical_type == "INT96" for column in file.schema)
        if self.has_int96 and SPARK_SCHEMA in (self._schema.metadata or {}):
            self._unit = "us"  # Spark has no more digits, but years that nanoseconds cannot reach
            with self._open() as file:
                self._schema = file.schema_arrow

    def _open(self) -> pq.ParquetFile:
        return pq.ParquetFile(
            self.path,
            buffer_size=_READ_BUFFER,
            pre_buffer=False,
            coerce_int96_timestamp_unit=self._unit,
        )

    def schema(self) -> pa.Schema:
        return self._schema

    def count(self) -> int:
        return self._count

    def batches(self) -> Iterator[pa.Table]:
        return self._read(None)

    def select(self, names: Collection[str]) -> Iterator[pa.Table]:
        return self._read(names)

    def _read(self, names: Collection[str] | None) -> Iterator[pa.Table]:
        with reading(self.path), self._open() as file:
            # With none of the columns, batches still tell how many rows lack them.
            present = None if names is None else [n for n in self._schema.names if n in names]
            for group in range(file.num_row_groups):
                rows = _batch_rows(file, group, present)
                for batch in file.iter_batches(rows, [group], present, use_threads=False):
                    yield pa.Table.from_batches([batch])

    def rewrite(self, target: Path, reward: str, take: Take) -> None:
        with self._open() as file:
            codec = file.metadata.row_group(0).column(0).compression if file.num_row_groups else ""
        schema = extend(no_rows(self._schema), reward, take).schema
        tables = (extend(table, reward, take) for table in self.batches())
        write_parquet(target, schema, tables, _CODECS.get(codec, "snappy"), int96=self.has_int96)


def _batch_rows(file: pq.ParquetFile, group: int, names: list[str] | None) -> int:
    """The footer's sizes are of encoded data, which may unpack to far more, so sample it."""
    facts = file.metadata.row_group(group)
    if facts.num_rows <= _SAMPLE_ROWS:
        return _SAMPLE_ROWS
    sample = next(file.iter_batches(_SAMPLE_ROWS, [group], names, use_threads=False))
    encoded = facts.total_byte_size / facts.num_rows if names is None else 0
    return rows_per_batch(max(encoded, sample.nbytes / sample.num_rows))


def write_parquet(
    path: Path,
    schema: pa.Schema,
    tables: Iterable[pa.Table],
    compression: str = "snappy",
    *,
    int96: bool = False,
) -> None:
    """`int96` keeps Spark's timestamps as they were: it cannot read Arrow's nanoseconds."""
    schema = declared(schema)
    # Trying a dictionary on measurements takes most of the time, and seldom saves any room.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(
        path,
        schema,
        compression=compression,
        use_dictionary=repeating,
        use_deprecated_int96_timestamps=int96,
    ) as file:
        waiting: list[pa.Table] = []
        size = 0
        for table in tables:
            waiting.append(table)
            size += table.nbytes
            if size >= _ROW_GROUP_BYTES:
                file.write_table(pa.concat_tables(waiting))
                waiting, size = [], 0
        if waiting:
            file.write_table(pa.concat_tables(waiting))
