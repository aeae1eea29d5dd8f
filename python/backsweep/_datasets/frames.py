"""Data frames and Arrow objects in, and the same kind out. Only needed columns are converted."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from . import columns, tables
from .request import Request


def annotate_frame(frame: Any, request: Request) -> Any:
    if isinstance(frame, pa.Table):
        return tables.annotate_arrow(frame, request)
    if isinstance(frame, pa.RecordBatch):
        for name, column in tables.new_columns(pa.table(frame), request).items():
            frame = frame.append_column(name, column)
        return frame
    if _is(frame, "pandas", "DataFrame"):
        return _annotate_pandas(frame, request)
    is_polars = _is(frame, "polars", "DataFrame") or _is(frame, "polars", "LazyFrame")
    if is_polars and (version := sys.modules["polars"].__version__).startswith("0."):
        raise ImportError(f"backsweep.annotate needs Polars 1.0 or later, and this is {version}")
    if _is(frame, "polars", "DataFrame"):
        return frame.with_columns(_polars_columns(frame, request).get_columns())
    if _is(frame, "polars", "LazyFrame"):
        return _annotate_lazily(frame, request)
    table = tables.annotate_arrow(to_arrow(frame), request)
    return table.to_reader() if isinstance(frame, pa.RecordBatchReader) else table


def to_arrow(frame: Any) -> pa.Table:
    if _is(frame, "polars", "LazyFrame"):
        frame = frame.collect()
    if _is(frame, "polars", "DataFrame"):
        return frame.to_arrow()
    if _is(frame, "pandas", "DataFrame") or isinstance(frame, pa.Table):
        return pa.table(frame)
    refusal = TypeError(
        f"source is a {type(frame).__name__}, expected a path, a list of paths, a dict of arrays, "
        "a pandas, Polars or pyarrow table, an object with the Arrow stream interface, or a Ray "
        "dataset"
    )
    try:  # a single column has these interfaces too
        if hasattr(frame, "__arrow_c_stream__"):
            reader = pa.RecordBatchReader.from_stream(frame)
        elif hasattr(frame, "__arrow_c_array__"):
            return pa.table(frame)
        else:
            raise refusal
    except pa.ArrowInvalid as error:
        raise refusal from error
    return reader.read_all()


def _is(frame: object, package: str, kind: str) -> bool:
    return package in sys.modules and isinstance(frame, getattr(sys.modules[package], kind))


def _needed(names: list[str], lists: list[bool], request: Request) -> list[str]:
    """Choosing needs no more of the types than whether they might be lists."""
    kinds = [pa.list_(pa.null()) if is_list else pa.null() for is_list in lists]
    needed = tables.needed(pa.schema(zip(names, kinds, strict=True)), request)
    columns.check_names(names, request)
    return needed


def _annotate_pandas(frame: Any, request: Request) -> Any:
    pandas = sys.modules["pandas"]
    names = [_label(name) for name in frame.columns]
    # An index often holds the episode and the step.
    levels = {
        _label(name): level
        for level, name in enumerate(frame.index.names)
        if name is not None and _label(name) not in names
    }
    lists = [kind.kind == "O" for kind in frame.dtypes] + [False] * len(levels)

    def values(name: str) -> Any:
        if name in levels:
            return frame.index.get_level_values(levels[name])
        return frame.iloc[:, names.index(name)]

    needed = {name: values(name) for name in _needed([*names, *levels], lists, request)}
    table = pa.table({name: _from_pandas(each) for name, each in needed.items()})
    in_arrow = any(isinstance(each.dtype, pandas.ArrowDtype) for each in needed.values())
    result = frame.copy(deep=False)
    for name, column in tables.new_columns(table, request).items():
        cells = pandas.arrays.ArrowExtensionArray(column) if in_arrow else tables.to_numpy(column)
        depth = result.columns.nlevels
        label = name if depth == 1 else (name, *[""] * (depth - 1))
        result[label] = pandas.Series(cells, index=result.index, copy=False)
    return result


def _label(name: object) -> str:
    return ".".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _from_pandas(values: Any) -> Any:
    if values.dtype == np.dtype(bool):  # many times faster than Arrow's own conversion
        bits = pa.py_buffer(np.packbits(values.to_numpy(), bitorder="little"))
        return pa.Array.from_buffers(pa.bool_(), len(values), [None, bits])
    kind = values.dtype
    if isinstance(kind, np.dtype) and kind.kind in "fiu" and kind.itemsize <= 8:
        return pa.array(np.asarray(values, kind.newbyteorder("=")))
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # mixed objects, or integers that would lose digits
        return pa.array(list(map(_text, values)), pa.string(), mask=np.asarray(values.isna()))


def _text(cell: object) -> str:
    """With every digit, where str would give an exponent."""
    return f"{cell:.1f}" if isinstance(cell, float) and cell.is_integer() else str(cell)


def _needed_in_polars(schema: Any, request: Request) -> list[Any]:
    polars = sys.modules["polars"]
    needed = _needed(schema.names(), [kind.is_nested() for kind in schema.dtypes()], request)
    return [polars.nth(schema.names().index(name)) for name in needed]


def _polars_columns(frame: Any, request: Request) -> Any:
    polars = sys.modules["polars"]
    needed = frame.select(_needed_in_polars(frame.schema, request))
    # Arrow has no integers of 128 bits.
    wide = {n: polars.String for n, kind in needed.schema.items() if "Int128" in str(kind)}
    return polars.DataFrame(tables.new_columns(needed.cast(wide).to_arrow(), request))


def _annotate_lazily(frame: Any, request: Request) -> Any:
    """As an expression over whole columns, so that no later filter or slice is moved before it."""
    polars = sys.modules["polars"]
    schema = frame.collect_schema()
    needed = _needed_in_polars(schema, request)
    empty = polars.DataFrame(schema=schema).select(needed)
    kinds = _polars_columns(empty, replace(request, quiet=True)).schema
    temporary = max(*schema.names(), *kinds, key=len) + "_"
    results = polars.struct(needed).map_batches(
        lambda rows: _polars_columns(rows.struct.unnest(), request).to_struct(),
        return_dtype=polars.Struct(kinds),
    )
    return frame.with_columns(results.alias(temporary)).unnest(temporary)
