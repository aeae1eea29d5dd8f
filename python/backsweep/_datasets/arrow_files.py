"""Arrow's own files (Feather) and streams, as Hugging Face's datasets keep them."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from .formats import reading
from .part import Part, Take, extend
from .schemas import no_rows, rows_per_batch


class ArrowPart(Part):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._open() as reader:
            self._schema = reader.schema
            self._is_stream = isinstance(reader, pa.ipc.RecordBatchStreamReader)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with reading(self.path), self.path.open("rb") as file:
            is_stream = file.read(1) != b"A"
            file.seek(0)
            yield pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)

    def schema(self) -> pa.Schema:
        return self._schema

    @cached_property
    def _count(self) -> int:
        return sum(map(len, self.batches()))

    def count(self) -> int:
        return self._count

    def batches(self) -> Iterator[pa.Table]:
        with self._open() as reader:
            stored = (
                reader
                if self._is_stream
                else map(reader.get_batch, range(reader.num_record_batches))
            )
            for batch in stored:
                batch.validate(full=True)  # the library trusts offsets
                rows = rows_per_batch(batch.nbytes / max(1, len(batch)))
                for start in range(0, len(batch), rows):
                    yield pa.Table.from_batches([batch.slice(start, rows)])

    def select(self, names: Collection[str]) -> Iterator[pa.Table]:
        present = [name for name in self._schema.names if name in names]
        return (table.select(present) for table in self.batches())

    def rewrite(self, target: Path, reward: str, take: Take) -> None:
        schema = extend(no_rows(self._schema), reward, take).schema
        tables = (extend(table, reward, take) for table in self.batches())
        write_arrow(target, schema, tables, stream=self._is_stream)


def write_arrow(
    path: Path, schema: pa.Schema, tables: Iterable[pa.Table], *, stream: bool = False
) -> None:
    if not stream:  # a file has one dictionary for each column, and the tables may differ in theirs
        plain = (
            f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f for f in schema
        )
        schema = pa.schema(plain, schema.metadata)
    with (
        path.open("wb") as file,
        (pa.ipc.new_stream if stream else pa.ipc.new_file)(file, schema) as writer,
    ):
        for table in tables:
            writer.write_table(table if table.schema.equals(schema) else table.cast(schema))
