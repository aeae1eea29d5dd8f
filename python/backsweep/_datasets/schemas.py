"""One schema for tables whose columns differ from file to file, or from line to line."""

import base64
import json
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_LONGEST_BATCH = 1 << 18
# Measured on 2 GB of Parquet: larger batches were no faster, and a few are alive at once.
BATCH_BYTES = 16 << 20


def rows_per_batch(row_bytes: float) -> int:
    return max(1, min(_LONGEST_BATCH, int(BATCH_BYTES / max(1, row_bytes))))


def no_rows(schema: pa.Schema) -> pa.Table:
    """Schema.empty_table fails on some extension types."""
    return pa.table([pa.nulls(0, field.type) for field in schema], schema=schema)


def declared(schema: pa.Schema) -> pa.Schema:
    """Spark trusts its own copy of the schema over the file's, so the new columns go there too."""
    metadata = dict(schema.metadata or {})
    if SPARK_SCHEMA not in metadata:
        return schema
    try:
        copy = json.loads(metadata.pop(SPARK_SCHEMA))
        known = {field["name"]: field for field in copy["fields"]}
        copy["fields"] = [known.get(field.name) or _spark_field(field) for field in schema]
    except (ValueError, KeyError, TypeError):  # without a copy, it reads the file's
        return schema.with_metadata(metadata)
    return schema.with_metadata({**metadata, SPARK_SCHEMA: json.dumps(copy, separators=(",", ":"))})


def _spark_field(field: pa.Field) -> dict[str, object]:
    doubles = {"type": "array", "elementType": "double", "containsNull": True}
    kinds = {pa.float64(): "double", pa.list_(pa.float64()): doubles}
    return {"name": field.name, "type": kinds[field.type], "nullable": True, "metadata": {}}


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def join_schemas(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every column, in a type that holds them all. The first schema gives the metadata."""
    rest = iter(schemas)
    first = next(rest, pa.schema([]))
    others = [field for schema in rest if not schema.equals(first) for field in schema]
    return pa.schema(_join_fields(first, others), first.metadata) if others else first


def _join_fields(first: Iterable[pa.Field], second: Iterable[pa.Field]) -> list[pa.Field]:
    fields = {field.name: field.with_nullable(True) for field in first}
    for field in second:
        known = fields.get(field.name, field.with_nullable(True))
        fields[field.name] = known.with_type(_join_types(known.type, field.type))
    return list(fields.values())


def _join_types(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    kinds = {first, second} - {pa.null()}
    if len(kinds) < 2:
        return kinds.pop() if kinds else first
    if any(map(pa.types.is_dictionary, kinds)):
        return _join_types(*(k.value_type if pa.types.is_dictionary(k) else k for k in kinds))
    if all(map(is_list, kinds)):
        return pa.list_(_join_types(first.value_type, second.value_type))
    if all(map(pa.types.is_struct, kinds)):
        return pa.struct(_join_fields(first, second))
    if pa.uint64() in kinds and all(map(pa.types.is_integer, kinds)):
        return pa.uint64()
    if pa.bool_() in kinds:
        (other,) = kinds - {pa.bool_()}
        if pa.types.is_integer(other) or pa.types.is_floating(other):
            return other
    try:
        both = [pa.schema([("", kind)]) for kind in kinds]
        return pa.unify_schemas(both, promote_options="permissive").field(0).type
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.string()


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The schema's columns, null where the table lacks them. No number is rounded."""
    if table.schema.equals(schema):
        return table.replace_schema_metadata(schema.metadata)
    names = set(table.column_names)
    columns = [
        _cast(table[field.name], field)
        if field.name in names
        else pa.nulls(table.num_rows, field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)


def _cast(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    if field.type == pa.string() and pa.types.is_nested(column.type):
        return pa.chunked_array([as_text(column.to_pylist())])
    try:
        with suppress(pa.ArrowTypeError):
            return column.cast(field.type)
        # Older pyarrow cannot add a member to a struct.
        return pa.chunked_array([pa.array(column.to_pylist(), field.type)])
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise ValueError(
            f"the column {field.name!r} is {column.type} here but needs to be {field.type} for "
            f"other rows: {error}"
        ) from error


def as_text(values: Iterable[object]) -> pa.Array:
    """Text as it is, bytes in Base64, and numbers, lists and objects as JSON."""
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: object) -> bytes:
    is_json = isinstance(value, int | float | list | dict)
    # JSON may hold half of a surrogate pair, which UTF-8 cannot.
    return (to_json(value) if is_json else _spell(value)).encode(errors="backslashreplace")


def _spell(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


to_json = json.JSONEncoder(ensure_ascii=False, default=_spell).encode
