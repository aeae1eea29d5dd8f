"""Tables of any type as delimited text."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .. import _core
from .cells import block_of, without_views
from .schemas import BATCH_BYTES, as_text, no_rows


def write_delimited(
    target: Path | IO[bytes],
    schema: pa.Schema,
    tables: Iterable[pa.Table],
    separator: str = ",",
    copied: Collection[str] = (),
) -> None:
    """Text is always quoted, so that 007 does not come back as a number. Lists are JSON.

    The columns that are `copied` from delimited text stay as they were.
    """
    if isinstance(target, Path):  # pyarrow would leave it open, and Windows could not remove it
        with target.open("wb") as sink:
            return write_delimited(sink, schema, tables, separator, copied)
    guarded = _guarded(pa.array(schema.names, pa.string())).to_pylist()
    names = [old if old in copied else new for old, new in zip(schema.names, guarded, strict=True)]

    def plain(table: pa.Table) -> pa.Table:
        cells = zip(table.column_names, map(_plain_cells, table.columns), strict=True)
        return pa.table([each if name in copied else _guarded(each) for name, each in cells], names)

    options = pyarrow.csv.WriteOptions(delimiter=separator)
    with pyarrow.csv.CSVWriter(
        target, plain(no_rows(schema)).schema, write_options=options
    ) as file:
        for table in tables:
            for batch in table.to_batches(1 + len(table) * BATCH_BYTES // (1 + 8 * table.nbytes)):
                file.write_table(plain(pa.table(batch)))


def _plain_cells(column: pa.ChunkedArray) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain_cells(column.cast(kind.value_type))
    if kind == pa.float16():
        return _plain_cells(column.cast(pa.float32()))
    if kind in (pa.large_string(), pa.string_view()):
        return _plain_cells(without_views(column).cast(pa.string()))
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind == pa.string():
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return as_text(column.to_pylist())


def _guarded(cells: pa.Array) -> pa.Array:
    """A spreadsheet runs some text as a formula, even in quotes, but not after an apostrophe."""
    if cells.type != pa.string():
        return cells
    formulas = np.empty(len(cells), bool)
    _core.find_formulas(block_of(cells), formulas)
    if not formulas.any():
        return cells
    return pc.if_else(formulas, pc.binary_join_element_wise("'", cells, ""), cells)
